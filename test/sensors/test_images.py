from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from helpers import read_labels
from hypothesis import given, settings
from hypothesis.strategies import integers

from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.pictures import BitDepth, encode_picture
from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.drive import write_bag
from terrain_classifier.sources.simulation.encode import ENCODINGS, encode_image

COLOUR = [name for name in ENCODINGS if name not in ("mono8", "mono16", "8uc1")]
CV_BRIDGE = dict(np.load(Path(__file__).parent / "cv_bridge/pixels.npz"))
RAW = [name for name in ENCODINGS if name not in ("jpeg", "png")]


@pytest.mark.parametrize("encoding", COLOUR)
def test_every_encoding_gives_true_colours_and_the_labels_of_rgb8(classifier, scene, encoding):
    rgb = decode_image(encode_image(scene, encoding))
    lossless = encoding.startswith(("rgb", "bgr", "8uc", "png"))
    assert np.abs(rgb.astype(int) - scene).mean() <= (0 if lossless else 4)
    assert np.mean(classifier.classify(rgb).labels == classifier.classify(scene).labels) >= (1 if lossless else 0.93)


@pytest.mark.parametrize("encoding", RAW)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(rows=integers(8, 40), columns=integers(8, 40), padding=integers(1, 9))
def test_padded_rows_do_not_shear(encoding, rows, columns, padding):
    message = encode_image(
        np.random.default_rng(0).integers(256, size=(2 * rows, 2 * columns, 3), dtype="u1"), encoding
    )
    expected = decode_image(message)
    message.data = np.pad(message.data.reshape(-1, message.step), ((0, 0), (0, padding)), constant_values=77).ravel()
    message.step += padding
    assert np.array_equal(decode_image(message), expected)


@pytest.mark.parametrize("encoding", ["bgr8", "rgba8", "rgb16", "bgra16"])
def test_halving_while_decoding_changes_no_label(classifier, scene, encoding):
    large = cv2.resize(scene, (1400, 1050))
    halved = decode_image(encode_image(large, encoding), enough=640)
    assert halved.shape == (525, 700, 3)
    assert np.array_equal(classifier.classify(halved).probabilities, classifier.classify(large).probabilities)


@pytest.mark.parametrize("order", ["<", ">"])
def test_sixteen_bits_in_either_byte_order(order):
    message = encode_image(np.zeros((16, 16, 3), np.uint8), "rgb16")
    message.data, message.is_bigendian = np.full(16 * 16 * 3, 0x1280, f"{order}u2").view(np.uint8), order == ">"
    assert (decode_image(message) == 0x12).all()


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("encoding", ["bayer_rggb16", "rgb16", "bgra16", "mono16"])
def test_fewer_bits_unshifted_in_sixteen_give_the_same_picture(scene, encoding, bits, order):
    message = encode_image(scene, encoding)
    expected, words = decode_image(message), message.data.view("<u2") * ((2**bits - 1) / 65535)
    if encoding == "bgra16":
        words[3::4] = 65535
    message.data, message.is_bigendian = words.round().astype(f"{order}u2").view(np.uint8), order == ">"
    assert np.abs(decode_image(message).astype(int) - expected).max() <= 1


@pytest.mark.parametrize("step", [257, 256, 16])
def test_a_dark_scene_that_was_scaled_up_to_sixteen_bits_stays_dark(scene, step):
    message = encode_image(scene, "rgb16")
    message.data = (message.data.view("<u2") // 20 // step * step).view(np.uint8)
    assert decode_image(message).max() <= 13


def twelve_bits(rgb, encoding="rgb16", gain=1.0, head=None):
    words = (rgb * (gain * 4095 / 255)).round().astype("<u2")
    message = encode_image(rgb, encoding, head)
    message.data = np.frombuffer(encode_picture(words, ".png") if encoding == "png" else words.tobytes(), np.uint8)
    return message


@pytest.mark.parametrize("encoding", ["rgb16", "png"])
def test_a_twelve_bit_camera_that_goes_dark_is_not_taken_for_a_ten_bit_one(scene, encoding):
    bit_depth, gains = BitDepth(), [0, 0, 0, 1, 1, 1, 0.2, 0.05, 1]
    for gain in gains:
        assert np.abs(decode_image(twelve_bits(scene, encoding, gain), bit_depth=bit_depth) - gain * scene).max() <= 1


def test_one_damaged_image_does_not_darken_the_later_ones(scene):
    bit_depth = BitDepth()
    decode_image(twelve_bits(scene, gain=15), bit_depth=bit_depth)
    assert np.array_equal(decode_image(twelve_bits(scene), bit_depth=bit_depth), scene)


def test_a_twelve_bit_cameras_dark_view_is_unknown_in_the_pipeline_and_in_classify(cli, scene, tmp_path):
    gains = enumerate([1, 1, 1, 0.06], 1)
    events = [("/image", time, twelve_bits(scene, gain=gain, head=header("camera", time))) for time, gain in gains]
    pipeline = Pipeline(Settings(), lambda: 0.0)
    live = [pipeline.label_image(pipeline.cameras[0], message)[1].result.labels for _, _, message in events]
    write_bag(tmp_path / "bag", events)
    cli("classify", tmp_path / "bag", "--out", tmp_path / "out")
    for *_, bright, dark in (live, map(read_labels, sorted(tmp_path.glob("out/labels/*")))):
        assert np.mean(bright == 255) < 0.1 and (dark == 255).all()


@pytest.mark.parametrize("encoding", [name.split()[0] for name in CV_BRIDGE if name.endswith("data")])
def test_the_pixels_are_those_of_cv_bridge(encoding):
    data, theirs = CV_BRIDGE[f"{encoding} data"], CV_BRIDGE[f"{encoding} rgb"]
    size = {"height": len(data), "width": theirs.shape[1], "step": data.shape[1]}
    ours = decode_image(SimpleNamespace(encoding=encoding, data=data.ravel(), is_bigendian=False, **size))
    rounding = encoding.startswith("bayer") and encoding.endswith("16")  # we go to 8 bits before demosaicing
    assert np.abs(ours.astype(int) - theirs).max() <= rounding


def test_a_compressed_image_is_decoded_by_its_real_shape(scene):
    def decoded(pixels, form):
        return decode_image(SimpleNamespace(format=form, data=encode_picture(pixels, ".png"))).astype(int)

    grey = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)
    assert np.array_equal(decoded(grey, "yuv422; jpeg compressed mono8"), np.dstack([grey] * 3))
    assert np.array_equal(decoded(scene, "rgb8; png compressed bgr8"), scene)
    assert np.array_equal(decoded(scene[..., ::-1], "rgb8; png compressed rgb8"), scene)
    assert np.array_equal(decoded(scene[..., ::-1], "bgr8; png compressed"), scene)  # old image_transport
    assert np.array_equal(decoded(grey, "bayer_rggb8; jpeg compressed mono8"), np.dstack([grey] * 3))
    mosaic = encode_image(scene, "bayer_grbg8").data.reshape(grey.shape)
    assert np.abs(decoded(mosaic, "bayer_grbg8; png compressed ") - scene).mean() < 4


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"encoding": "16UC1"}, "depth"),
        ({"encoding": "32FC1"}, "depth"),
        ({"encoding": "h264"}, "'h264' is a video stream"),
        ({"format": "hevc"}, "'hevc' is a video stream"),
        ({"format": "16UC1; jpeg compressed mono8"}, "depth"),
        ({"encoding": "cmyk"}, "'cmyk' is not one of"),
        ({"data": np.zeros(100, np.uint8)}, "cut short"),
        ({"step": 10}, "step is 10"),
        ({"width": 10**5, "height": 10**5}, "limit"),
    ],
)
def test_a_bad_image_names_its_fault(scene, fields, message):
    with pytest.raises(InputError, match=message):
        decode_image(SimpleNamespace(**vars(encode_image(scene, "rgb8")) | fields))


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_a_truncated_picture_is_refused(scene, encoding):
    message = encode_image(scene, encoding)
    message.data = message.data[: len(message.data) // 2]
    with pytest.raises(InputError, match="cut short"):
        decode_image(message)
