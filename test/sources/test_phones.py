"""Photos and video as phones save them."""

import struct

import av
import cv2
import numpy as np
import pytest
from helpers import read_labels, save_photo
from PIL import Image, ImageCms, ImageOps

from terrain_classifier.errors import InputError
from terrain_classifier.features.frame import resampled
from terrain_classifier.sources.frames import open_frames
from terrain_classifier.sources.photos import photo_size, read_photo


@pytest.fixture(scope="module")
def smooth(scene):
    return cv2.GaussianBlur(scene, (0, 0), 2)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def frames_of(path):
    complaints = []
    with open_frames(path, None, complaints.append, complaints.append) as frames:
        return [rgb for _, rgb in frames.items], complaints


@pytest.mark.parametrize("suffix", [".jpg", ".HEIC", ".png", ".webp", ".tiff"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_photo_is_read_upright(tmp_path, smooth, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(smooth, turns)).save(path := tmp_path / f"a{suffix}", exif=exif.tobytes())
    assert photo_size(path) == (640, 480) and difference(read_photo(path), smooth) < 3


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_as_pillow_has_it(tmp_path, smooth, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(smooth).save(path := tmp_path / "a.jpg", exif=exif, icc_profile=b"broken")
    assert np.array_equal(read_photo(path), ImageOps.exif_transpose(Image.open(path)))


def test_a_heic_photo_in_tiles_is_read_whole(tmp_path, smooth):
    Image.fromarray(smooth).save(tmp_path / "IMG_1.HEIC", tile_size=256, enc_params={"preset": "ultrafast"})
    assert b"grid" in (tmp_path / "IMG_1.HEIC").read_bytes()[:4096]
    for source in (tmp_path, tmp_path / "IMG_1.HEIC"):
        (rgb,), complaints = frames_of(source)
        assert difference(rgb, smooth) < 3 and not complaints


def test_a_colour_profile_is_applied(tmp_path, smooth):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for old, new in ((b"rXYZ", b"tXYZ"), (b"bXYZ", b"rXYZ"), (b"tXYZ", b"bXYZ"), (b"\0s\0R\0G\0B", b"\0o\0d\0d\0 ")):
        profile = profile.replace(old, new)  # red and blue change places
    Image.fromarray(smooth[..., ::-1]).save(tmp_path / "a.jpg", icc_profile=profile, quality=95)
    assert difference(read_photo(tmp_path / "a.jpg"), smooth) < 2


def test_other_forms_of_one_photo(tmp_path, smooth):
    picture = Image.fromarray(smooth)
    picture.convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    picture.save(tmp_path / "depth_map.jpg", "MPO", save_all=True, append_images=[picture.rotate(90)], quality=95)
    picture.save(tmp_path / "motion.jfif", "JPEG", quality=95, progressive=True)
    (tmp_path / "motion.jfif").write_bytes((tmp_path / "motion.jfif").read_bytes() + b"\0\0\0\x18ftypmp42" * 99)
    save_photo(tmp_path / "twelve_bits.png", (smooth * (4095 / 255)).round().astype(np.uint16))
    frames, complaints = frames_of(tmp_path)
    assert len(frames) == 4 and not complaints and max(difference(rgb, smooth) for rgb in frames) < 2


def test_a_large_photo_is_decoded_small_and_labelled_at_its_own_size(cli, classifier, scene, tmp_path):
    path = save_photo(tmp_path / "a.jpg", cv2.resize(scene, (4032, 3024)))
    assert read_photo(path, 640).shape == (1512, 2016, 3)
    cli("classify", path, "--out", tmp_path)
    expected = resampled(classifier.classify(read_photo(path)).labels, 4032, 3024)
    assert np.mean(read_labels(tmp_path / "labels/a.png") == expected) > 0.97


def test_raw_photos_are_named(tmp_path, scene):
    save_photo(tmp_path / "a.jpg", scene)
    (tmp_path / "b.DNG").write_bytes(b"II*\0")
    assert "b.DNG" in frames_of(tmp_path)[1][0]
    with pytest.raises(InputError, match=r"DNG.*convert it"):
        frames_of(tmp_path / "b.DNG")


def write_video(path, rgb, codec, pixels, count=3, transfer=2):
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        options = {"preset": "ultrafast"} | ({"x265-params": "log-level=none:pools=1"} if codec == "libx265" else {})
        stream = container.add_stream(codec, 10, options)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *rgb.shape[:2], pixels
        encoder.color_trc = transfer
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.roll(rgb, number**2, 0)), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(("codec", "pixels"), [("libx264", "yuv420p"), ("libx265", "yuv420p10le")])
@pytest.mark.parametrize(("turns", "cosine", "sine"), [(0, 1, 0), (1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_video_is_read_upright(tmp_path, smooth, codec, pixels, turns, cosine, sine):
    path = write_video(tmp_path / "IMG_1.MOV", np.rot90(smooth, turns), codec, pixels)
    content = bytearray(path.read_bytes())
    matrix = [65536 * value for value in (cosine, sine, 0, -sine, cosine)]  # the track header's: a clockwise turn
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    frames, complaints = frames_of(path)
    assert len(frames) == 3 and not complaints and difference(frames[0], smooth) < 4


# The signals are zimg's for the colours below, with BT.2020's primaries and white at 203 cd/m².
HLG = 18, [[36, 36, 36], [114, 114, 114], [85, 113, 52], [120, 97, 68]]
PQ = 16, [[51, 51, 51], [106, 106, 106], [90, 106, 66], [109, 97, 79]]


@pytest.mark.parametrize(("transfer", "signals"), [HLG, PQ], ids=["HLG", "PQ"])
def test_hdr_video_has_the_colours_of_a_photo(tmp_path, transfer, signals):
    stripes = np.array([signals], np.uint8).repeat(64, 0).repeat(32, 1)
    frames, _ = frames_of(write_video(tmp_path / "IMG_1.MOV", stripes, "libx265", "yuv420p10le", transfer=transfer))
    assert difference(frames[0][32, 16::32], np.array([[40, 40, 40], [128] * 3, [70, 130, 40], [150, 105, 70]])) < 6


def test_a_video_that_is_cut_short_gives_what_it_holds(tmp_path, scene):
    path = write_video(tmp_path / "a.mp4", scene, "libx264", "yuv420p", 30)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, (complaint,) = frames_of(path)
    assert 0 < len(frames) < 27 and "cut short" in complaint


def test_a_recording_that_was_never_finished_is_named_as_the_cause(tmp_path, scene):
    path = write_video(tmp_path / "a.MP4", scene, "libx264", "yuv420p")
    path.write_bytes(path.read_bytes().replace(b"moov", b"junk"))  # a phone writes this index last
    with pytest.raises(InputError, match="cut short"):
        frames_of(path)
