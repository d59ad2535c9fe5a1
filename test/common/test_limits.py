"""Input past a limit is refused before it is unpacked."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import pytest

from terrain_classifier.common.files import read_yaml
from terrain_classifier.errors import TerrainError
from terrain_classifier.methods.model import load_model
from terrain_classifier.sensors.messages import OCCUPANCY_GRID, to_grid
from terrain_classifier.sensors.pictures import decode_picture, encode_picture
from terrain_classifier.sources.plain import build


def assert_refused_cheaply(call, message):
    tracemalloc.start()
    try:
        with pytest.raises(TerrainError, match=message):
            call()
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_huge_picture(scene, side):
    png = encode_picture(scene[:16, :16], ".png")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    assert_refused_cheaply(
        lambda: decode_picture(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]), "limit"
    )


def test_a_huge_map():
    message = build(OCCUPANCY_GRID, {"info": {"width": 20_000, "height": 20_000, "resolution": 0.05}})
    assert_refused_cheaply(lambda: to_grid(message), "limit")


def test_a_model_part_that_unpacks_large():
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.npy", "w") as entry,
    ):
        for _ in range(260):
            entry.write(bytes(2**20))
    model = load_model("dca_svm").changed({"svm.npz": file.getvalue()})
    assert_refused_cheaply(lambda: model.arrays("svm.npz"), "unpacks")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a {b: *a}", "aliases"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases"),
        ("a: " + "x" * 2**20, "limit"),
    ],
    ids=["recursive", "doubling", "long"],
)
def test_a_huge_document(tmp_path, text, message):
    (tmp_path / "file.yaml").write_text(text)
    assert_refused_cheaply(lambda: read_yaml(tmp_path / "file.yaml"), message)
