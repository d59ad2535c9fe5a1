"""The working size of a frame, and its grid of patches."""

import cv2

from terrain_classifier.common.arrays import Array

PATCH = 8  # pixels of the working frame


def grid_shape(width: int, height: int, columns: int) -> tuple[int, int]:
    """Return the rows and columns of nearly square patches that span a frame."""
    return max(2, round(height * columns / width)), columns


def shrink(image: Array, width: int, height: int) -> Array:
    """Resize without aliasing, by halving while that is possible and then interpolating.

    OpenCV averages 2 × 2 blocks several times faster than it averages areas of any other size.
    """
    while image.shape[1] >= 2 * width and image.shape[0] >= 1.9 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if image.shape[:2] == (height, width):
        return image
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def resampled(labels: Array, width: int, height: int) -> Array:
    """Resize without blending: each pixel takes the value of the patch that holds its centre."""
    return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def working_frame(rgb: Array, columns: int) -> Array:
    """Shrink a frame so that each patch has `PATCH` × `PATCH` pixels."""
    rows, columns = grid_shape(rgb.shape[1], rgb.shape[0], columns)
    return shrink(rgb, columns * PATCH, rows * PATCH)
