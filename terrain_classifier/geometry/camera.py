"""The camera model: from directions in the optical frame (x right, y down, z forward) to places in the image."""

import math
from dataclasses import dataclass

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import CalibrationError

COEFFICIENTS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4, "fisheye": 4}
OFF_CENTRE = 0.09  # of the image; a principal point this far along the diagonal belongs to another image size


@dataclass(frozen=True)
class Calibration:
    """The content of `sensor_msgs/CameraInfo`. Matrices are flat, by rows."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    model: str = "plumb_bob"
    r: tuple[float, ...] = (0,) * 9
    p: tuple[float, ...] = (0,) * 12
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width and height, in unbinned pixels
    rectified: bool = False  # whether the images have been through `image_proc`

    @staticmethod
    def from_field_of_view(degrees: float, width: int, height: int) -> "Calibration":
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return Calibration(width, height, (focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1))

    @property
    def is_blank(self) -> bool:
        """Whether this is what a driver sends when it has no calibration."""
        return self.k[0] == 0 and self.p[0] == 0


class Camera:
    """A calibration, fitted to images of one size."""

    def __init__(self, calibration: Calibration, width: int, height: int) -> None:
        c = calibration
        from_p = c.k[0] == 0 or (c.rectified and c.p[0] != 0)
        fx, cx, fy, cy = (c.p[0], c.p[2], c.p[5], c.p[6]) if from_p else (c.k[0], c.k[2], c.k[4], c.k[5])
        distortion = () if c.rectified else c.d
        if not (np.abs([cx, cy, *distortion, *c.r]) < 1e6).all() or not (1 <= fx < 1e6 and 1 <= fy < 1e6):
            raise CalibrationError(
                "camera_info has a number that is not finite, or a focal length that is not positive"
            )
        self._fisheye = COEFFICIENTS.get(c.model) == 4 and not c.rectified
        count = COEFFICIENTS.get(c.model, 0)
        if any(distortion[count:]):
            raise CalibrationError(
                f"the distortion model '{c.model}' with {len(distortion)} coefficients is not supported; "
                "use plumb_bob, rational_polynomial or equidistant, or a rectified image"
            )
        self._d = (*distortion[:count], *[0.0] * 8)[:8]
        self.image_from_optical = np.reshape(c.r, (3, 3)) if c.rectified and any(c.r) else np.eye(3)

        left, top, across, down = c.roi if c.roi[2] and c.roi[3] else (0, 0, c.width or width, c.height or height)
        expected = across / max(c.binning[0], 1), down / max(c.binning[1], 1)
        if abs(expected[0] / expected[1] * height / width - 1) > 0.02:
            raise CalibrationError(
                f"camera_info is for {expected[0]:.0f}x{expected[1]:.0f} images, but they are {width}x{height}, "
                "another aspect ratio; calibrate at the size in use"
            )
        offsets = (cx + 0.5) / (c.width or width) - 0.5, (cy + 0.5) / (c.height or height) - 0.5
        if min(offsets) > OFF_CENTRE or max(offsets) < -OFF_CENTRE or not 0.4 < fx / fy < 2.5:
            raise CalibrationError(
                f"camera_info's optical centre ({cx:.0f}, {cy:.0f}) and focal lengths ({fx:.0f}, {fy:.0f}) cannot fit "
                f"its {c.width or width}x{c.height or height} image; calibrate at the size in use, or set camera_fov"
            )
        self._scale = fx / across, fy / down
        self._centre = (cx + 0.5 - left) / across, (cy + 0.5 - top) / down

        # Far outside the view a polynomial turns back, and would fold ground from there into the image.
        angles = np.linspace(0, math.radians(115 if self._fisheye else 85), 1000)
        radii = self._fisheye_radius(angles) if self._fisheye else np.tan(angles) * self._radial(np.tan(angles) ** 2)
        last = np.argmin(np.append(np.diff(radii) > 0, False))
        self.least_cosine = math.cos(angles[last])
        self._angle_by_radius = radii[: last + 1], angles[: last + 1]
        self._rays: dict[tuple[int, int], Array] = {}

    def rays(self, rows: int, columns: int) -> Array:
        """Return rows × columns × 3 unit vectors in the optical frame, through the centres of a grid on the image."""
        if (rows, columns) not in self._rays:
            self._rays[rows, columns] = self.unproject(
                *np.meshgrid(*((np.arange(n) + 0.5) / n for n in (columns, rows)))
            )
        return self._rays[rows, columns]

    def unproject(self, u: Array, v: Array) -> Array:
        """Invert `project`. The small tangential distortion is taken out to first order."""
        x, y = (u - self._centre[0]) / self._scale[0], (v - self._centre[1]) / self._scale[1]
        if not self._fisheye:
            r2, (p1, p2) = x * x + y * y, self._d[2:4]
            gain = 1 - 2 * (p1 * y + p2 * x)
            x, y = x * gain - p2 * r2, y * gain - p1 * r2
        radius = np.hypot(x, y) + 1e-12
        angle = np.interp(radius, *self._angle_by_radius)
        rays = np.stack([x / radius * np.sin(angle), y / radius * np.sin(angle), np.cos(angle)], axis=-1)
        return (rays @ self.image_from_optical).astype(np.float32)

    def patch_angle(self, rows: int, columns: int) -> float:
        """Return the radians that a patch of such a grid spans, in the middle of the image."""
        return math.atan(max(1 / (self._scale[0] * columns), 1 / (self._scale[1] * rows)))

    def _radial(self, r2: Array) -> Array:
        k1, k2, _, _, k3, k4, k5, k6 = self._d
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return gain / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) if k4 or k5 or k6 else gain

    def _fisheye_radius(self, angle: Array) -> Array:
        k1, k2, k3, k4 = self._d[:4]
        a2 = angle * angle
        return angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))

    def project(self, x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        """Return u and v, which run from 0 to 1 across the image.

        They hold for directions whose cosine with the z axis is above `least_cosine`.
        """
        if self._fisheye:
            across = np.hypot(x, y) + 1e-9
            gain = self._fisheye_radius(np.arctan2(across, z)) / across
            u, v = x * gain, y * gain
        else:
            u, v = x / z, y / z
            if any(self._d):
                r2, (p1, p2) = u * u + v * v, self._d[2:4]
                gain = self._radial(r2) + 2 * (p1 * v + p2 * u)
                u, v = u * gain + p2 * r2, v * gain + p1 * r2
        return u * self._scale[0] + self._centre[0], v * self._scale[1] + self._centre[1]
