"""Sizes past which input is refused. docs/reference.md lists them."""

from terrain_classifier.errors import InputError

UNKNOWN = 255  # the label of a patch or pixel without a class
STALE = 0.7  # s of silence after which an input has stopped; with a tick every 0.2 s, outputs turn cautious in 1 s

MAX_IMAGE_PIXELS = 128_000_000
MIN_IMAGE_SIDE = 16
MAX_ASPECT = 10
MAX_POINTS = 5_000_000  # of a cloud or a depth image
MAX_MAP_CELLS = 100_000_000
MAX_CLASSES = 64
MAX_MODEL_BYTES = 256 * 2**20
MAX_FEATURES = 20_000  # of a patch
MAX_LANDMARKS = 4096
MAX_SMOOTHING = 8  # patches
MAX_GRAPH_NODES = 2000
MAX_GRAPH_OPERATIONS = 30 * 10**9  # multiply-adds a frame
MAX_GRAPH_BYTES = 2 * 2**30
MAX_DOCUMENT_BYTES = 2**20


def check_image_size(width: int, height: int) -> None:
    if width * height > MAX_IMAGE_PIXELS:
        raise InputError(f"a {width}x{height} image is over the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels")
    if min(width, height) < MIN_IMAGE_SIDE:
        raise InputError(f"a {width}x{height} image is too small: each side needs {MIN_IMAGE_SIDE} pixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"a {width}x{height} image is too narrow: the limit is {MAX_ASPECT} to 1")
