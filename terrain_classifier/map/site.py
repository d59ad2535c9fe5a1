"""Keeps the terrain map in its place while the odometry drifts.

The map's own frame, `world`, is the odometry's as it was at the first localisation, and from then on is fixed to the
localiser's. Ground that was seen in the last metres is better placed by the odometry, so it follows each correction
and stays where it is beside the robot. Older ground stays where it is in the world.
"""

import math

import numpy as np

from terrain_classifier.common.arrays import Array
from terrain_classifier.errors import MapError
from terrain_classifier.geometry.rig import Fix, Motion
from terrain_classifier.geometry.transforms import heading, inverse, placed, planar
from terrain_classifier.map.saved import SavedMap
from terrain_classifier.map.terrain_map import FRESH, TerrainMap

STEP = 0.1  # m of driving, so that ground is fresh for 5 m
LEAST_SHIFT, LEAST_TURN = 0.12, math.radians(1.5)  # of a correction that is worth moving cells for


class Site:
    def __init__(self, terrain: TerrainMap, saved: SavedMap | None) -> None:
        """A `saved` map waits until the robot is localised. Starting over goes back to the one that was saved last."""
        self.terrain, self._saved = terrain, saved
        self.start_over()

    def start_over(self) -> None:
        self.terrain.clear()
        self.world_from_odom = np.eye(4)
        self.map_from_world: Array | None = None
        self.driven = 0.0  # m since the map was empty
        self._last_position: Array | None = None
        self._corrected: float | None = None  # the stamp of a fix that waits for a second one to bear it out

    def forget_saved(self) -> None:
        self._saved = None

    @property
    def is_waiting(self) -> bool:
        return self._saved is not None and self.map_from_world is None

    def follow(self, motion: Motion, fix: Fix | None) -> None:
        """Take the robot's newest pose in the odometry's frame, and the newest localisation."""
        if self._last_position is None:
            self._last_position = motion.position
        if steps := int(math.dist(motion.position, self._last_position) / STEP):
            self.terrain.age(min(steps, FRESH))
            self._last_position, self.driven = motion.position, self.driven + steps * STEP
        if fix is None:
            return
        robot = np.append(motion.position, motion.ground_level)
        map_from_odom = planar(fix.map_from_odom, robot)
        if self._saved and self.map_from_world is None:
            self.map_from_world = self._saved.map_from_world
            self.world_from_odom = inverse(self.map_from_world) @ map_from_odom
            position = placed(self.world_from_odom, motion.position)
            self.terrain.move_onto(self._saved.tiles, self.world_from_odom, position)
        elif self.map_from_world is None:
            self.map_from_world = map_from_odom
        else:
            self._correct(inverse(self.map_from_world) @ map_from_odom, robot, fix.stamp)

    def lose_odometry(self) -> None:
        """Note that the odometry has jumped, so that nothing seen so far moves with it."""
        self.terrain.age(FRESH)
        self._last_position = None

    def odom_from_world(self, fix: Fix | None) -> Array:
        """For far ground. `world_from_odom` lags by a small turn, which grows with the distance."""
        if fix is None or self.map_from_world is None:
            return inverse(self.world_from_odom)
        return inverse(fix.map_from_odom) @ self.map_from_world

    def snapshot(self, classes: tuple[str, ...], frame_id: str) -> SavedMap:
        if self.map_from_world is None:
            raise MapError(
                f"nothing places the odometry in '{frame_id}', so a saved map could not be found again. "
                "If the robot always starts from one spot, set map_frame to the odometry's frame"
            )
        self._saved = SavedMap(frame_id, self.map_from_world, self.terrain.resolution, classes, self.terrain.tiles())
        return self._saved

    def _correct(self, world_from_odom: Array, robot: Array, stamp: float) -> None:
        before, after = ((pose @ np.append(robot, 1))[:3] for pose in (self.world_from_odom, world_from_odom))
        turn = math.remainder(heading(world_from_odom) - heading(self.world_from_odom), math.tau)
        if math.dist(before, after) < max(LEAST_SHIFT, self.terrain.resolution) and abs(turn) < LEAST_TURN:
            self._corrected = None
        elif stamp < math.inf and self._corrected in (None, stamp):
            self._corrected = stamp
        else:
            # By whole cells at the robot, so that rounding does not add up over many corrections.
            shift = (after - before)[:2]
            world_from_odom[:2, 3] += np.round(shift / self.terrain.resolution) * self.terrain.resolution - shift
            self.terrain.move_fresh(world_from_odom @ inverse(self.world_from_odom), after[:2])
            self.world_from_odom, self._corrected = world_from_odom, None
