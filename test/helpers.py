import copy
import json
import math
from functools import cache

import cv2
import numpy as np

from terrain_classifier import Classifier
from terrain_classifier.common.settings import Settings
from terrain_classifier.geometry.camera import Calibration
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.methods.classifier import Result
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.sensors.camera import LabelledImage
from terrain_classifier.sensors.pictures import encode_picture
from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.encode import encode_image

CLASSES = (
    "asphalt",
    "concrete",
    "paving",
    "gravel",
    "dirt",
    "sand",
    "grass",
    "snow",
    "water",
    "vegetation",
    "obstacle",
    "sky",
)
ASPHALT, CONCRETE, PAVING, GRAVEL, DIRT, SAND, GRASS, SNOW, WATER, VEGETATION, OBSTACLE, SKY = range(12)
PINHOLE = Calibration(640, 480, (400, 0, 319.5, 0, 400, 239.5, 0, 0, 1))


@cache
def default_classifier():
    return Classifier.load()


def save_photo(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_picture(pixels, path.suffix.lower()))
    return path


def read_labels(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def report_of(folder):
    return json.loads((folder / "report.json").read_text())["models"]


def certain(labels):
    """Return the result of a classifier that is sure of these labels."""
    labels = np.asarray(labels, np.uint8)
    probabilities = np.eye(256, len(CLASSES), dtype=np.float32)[labels]
    return Result(labels, probabilities.max(axis=2), probabilities, CLASSES)


def everywhere(label):
    return lambda x, y: np.full(x.shape, label)


def band(near, far, label=WATER):
    """Asphalt, crossed by something else from x = near to far."""
    return lambda x, y: np.where((near <= x) & (x < far), label, ASPHALT)


def view(ground, x=0, y=0, yaw=0, height=1.0, pitch=25, slope=0.0):
    """Return the labels that `PINHOLE` sees, by school trigonometry. The ground rises along x by `slope`."""
    right, down = np.meshgrid((np.arange(40) + 0.5) * 16 - 320, (np.arange(30) + 0.5) * 16 - 240)
    tilt = math.radians(pitch)
    forward, drop = 400 * math.cos(tilt) - down * math.sin(tilt), 400 * math.sin(tilt) + down * math.cos(tilt)
    east, north = forward * math.cos(yaw) + right * math.sin(yaw), forward * math.sin(yaw) - right * math.cos(yaw)
    reach = height / np.maximum(drop + slope * east, 1e-6)
    return np.where(drop + slope * east > 0, ground(x + reach * east, y + reach * north), SKY)


class Robot:
    """A pipeline on a clock of its own, with a camera 1 m above the base that looks down by 25 degrees."""

    def __init__(self, **settings):
        self.now = 100.0
        mount = {"camera_height": 1, "camera_pitch": 25}
        self.pipeline = Pipeline(
            Settings().changed(mount | settings), lambda: self.now, copy.copy(default_classifier())
        )
        self.camera, self.terrain = self.pipeline.cameras[0], self.pipeline.terrain
        for camera in self.pipeline.cameras:
            camera.calibration = PINHOLE
        self.pose = 0.0, 0.0, 0.0

    def odometry(self, stamp=None, z=0.0, pitch=0.0, roll=0.0):
        x, y, yaw = self.pose
        stamp = self.now if stamp is None else stamp
        self.pipeline.observe_transforms(
            [Transform("odom", "base_link", stamp, (x, y, z), quaternion(roll, pitch, yaw))]
        )

    def show(self, labels, stamp=None, frame="camera", camera=None):
        """Hand over an image's labels, or a whole result."""
        stamp, camera = self.now if stamp is None else stamp, camera or self.camera
        if self.pipeline.admit(camera, stamp):
            result = labels if isinstance(labels, Result) else certain(labels)
            self.pipeline.observe(camera, LabelledImage(stamp, frame, (640, 480), result))

    def photograph(self, rgb, frame="camera"):
        """Hand over an image as a driver would. Return its result."""
        message = encode_image(np.ascontiguousarray(rgb), "rgb8", header(frame, self.now))
        assert self.pipeline.admit(self.camera, self.now)
        _, image = self.pipeline.label_image(self.camera, message)
        self.pipeline.observe(self.camera, image)
        return image.result

    def probabilities(self, points):
        return self.terrain.cells_at(points)["probabilities"]

    def drive(self, ground, seconds, speed=1.0, turn=0.0, camera=True, odometry=True):
        """Go on at 10 frames a second, and return the outputs of each tick."""
        outputs = []
        for step in range(round(10 * seconds)):
            x, y, yaw = self.pose
            self.now += 0.1
            self.pose = x + speed / 10 * math.cos(yaw), y + speed / 10 * math.sin(yaw), yaw + turn / 10
            if odometry:
                self.odometry()
            if camera:
                self.show(view(ground, *self.pose))
            if step % 2:
                outputs.append(self.pipeline.tick())
        return outputs

    def cost(self, x, y=0.0):
        return self.pipeline.tick().costmap.at(x, y)

    def whole_map(self):
        return self.pipeline.costs_in(self.pipeline.mapped_area())

    def problems(self):
        return {report.problem.value: report.detail for report in self.pipeline.tick().reports}
