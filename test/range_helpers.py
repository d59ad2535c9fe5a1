from functools import cache

import numpy as np
from helpers import CLASSES, Robot

from terrain_classifier.sources.plain import header
from terrain_classifier.sources.simulation.encode import encode_cloud, encode_depth
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import CALIBRATION, DEPTH_CALIBRATION, LIDAR, MOUNT, OPTICAL, World


@cache
def world_of(name):
    return World(read_scene(name))


def with_boxes(*boxes, **changes):
    """The flat scene with other boxes, each a class and its spans along x, y and z."""
    return World(read_scene(boxes=[dict(zip(("name", "x", "y", "z"), box, strict=True)) for box in boxes], **changes))


def cells(x, y):
    return np.stack(np.meshgrid(np.arange(*x, 0.1) + 0.05, np.arange(*y, 0.1) + 0.05), axis=-1).reshape(-1, 2)


class Rover(Robot):
    """A robot in a simulated world, with true labels and the range sensor `depth` or `points`."""

    def __init__(self, world, sensor, **settings):
        super().__init__(**{"camera_height": 0, sensor: f"/{sensor}"} | settings)
        self.world, self.sensor, self.driven = world, self.pipeline.range_sensors[0], 0.0
        self.camera.calibration, self.sensor.calibration = CALIBRATION, DEPTH_CALIBRATION
        self.pipeline.observe_transforms([MOUNT, OPTICAL, LIDAR], static=True)

    def reading(self):
        return self.world.depth(*self.pose) if self.sensor.is_depth else self.world.scan(*self.pose)

    def message(self, reading):
        if self.sensor.is_depth:
            return encode_depth(reading, header(OPTICAL.child, self.now))
        return encode_cloud(reading, header(LIDAR.child, self.now))

    def go(self, seconds, speed=1.0, spoil=lambda reading: reading, send=lambda message: message):
        """Drive on at 5 messages a second, and return each tick's outputs. `send` may return None for silence."""
        ids, outputs = np.array([CLASSES.index(name) for name in self.world.names]), []
        for _ in range(round(5 * seconds)):
            self.now, self.driven = self.now + 0.2, self.driven + 0.2 * speed
            self.pose = self.world.robot(self.driven)
            self.pipeline.observe_transforms([self.world.odometry(*self.pose, self.now)])
            if (message := send(self.message(spoil(self.reading())))) and self.pipeline.admit(self.sensor, self.now):
                self.pipeline.observe_points(self.sensor, message)
            self.show(ids[self.world.labels(*self.pose, 16)], frame=OPTICAL.child)
            outputs.append(self.pipeline.tick())
        return outputs

    def costs(self, x, y):
        """Return rows of y and columns of x."""
        grid = self.pipeline.grid(40)
        return np.array([grid.at(*cell) for cell in cells(x, y)]).reshape(-1, len(np.arange(*x, 0.1)))
