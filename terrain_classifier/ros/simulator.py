"""A simulated robot that takes `cmd_vel`, and publishes what its sensors see."""

import math
import sys
import time
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from terrain_classifier.errors import TerrainError
from terrain_classifier.geometry.transforms import Transform, quaternion
from terrain_classifier.ros.outputs import grid_message
from terrain_classifier.ros.subscriptions import LATCHED, STATIC_TF
from terrain_classifier.sensors.messages import ODOMETRY, PATH, TF
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.plain import build, header, transform_fields
from terrain_classifier.sources.simulation.drive import camera_info
from terrain_classifier.sources.simulation.encode import encode_depth, encode_image, encode_laser
from terrain_classifier.sources.simulation.robot import Robot, ground_shares, occupancy
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import (
    DEPTH_CALIBRATION,
    LASER,
    MOUNT,
    OPTICAL,
    SMALL_CALIBRATION,
    World,
)

STEP = 0.04  # s
STEPS_PER_IMAGE = 5
COMMAND_TIMEOUT = 0.5  # s
DRIFT = 0.02  # of the odometry, where there is a localiser to correct it
VALID_FOR = 1.0  # s; a localisation is stamped ahead, as by AMCL, so that it is never too old
ARRIVED = 0.5  # m from the goal
COMMANDS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}


def _pose_fields(transform: Transform) -> dict[str, Any]:
    fields = transform_fields(transform)["transform"]
    return {"position": fields["translation"], "orientation": fields["rotation"]}


class Simulator(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("terrain_simulator", **options)
        scene = read_scene(self.declare_parameter("scene", "way_round").value)
        self._has_map = self.declare_parameter("use_map", True).value
        self._has_depth = self.declare_parameter("depth", False).value or "depth" in scene.range_sensors
        self._goal_is_due = self.declare_parameter("send_goal", False).value and scene.goal
        self._frame_id = "map" if self._has_map else "odom"
        self.robot = Robot(World(scene, SMALL_CALIBRATION), DRIFT * self._has_map)
        self._command, self._commanded, self._set_off = (0.0, 0.0), -math.inf, math.inf
        self._stepped, self._steps, self._has_arrived = time.monotonic(), 0, False
        self._commands: Any = None

        topics: dict[str, tuple[type, Any]] = {
            "/tf": (TFMessage, 100),
            "/tf_static": (TFMessage, STATIC_TF),
            "odom": (Odometry, 10),
            "camera/image_raw": (Image, 2),
            "camera/camera_info": (CameraInfo, 2),
            "scan": (LaserScan, 2),
            "track": (Path, 1),
            "goal_pose": (PoseStamped, 1),
            **({"depth/image_raw": (Image, 2), "depth/camera_info": (CameraInfo, 2)} if self._has_depth else {}),
            **({"map": (OccupancyGrid, LATCHED)} if self._has_map else {}),
        }
        self._topics = {topic: self.create_publisher(kind, topic, qos) for topic, (kind, qos) in topics.items()}
        self._send("/tf_static", build(TF, {"transforms": list(map(transform_fields, (MOUNT, OPTICAL, LASER)))}))
        if self._has_map:
            self._topics["map"].publish(grid_message(Header(frame_id="map"), occupancy(self.robot.world)))
        self.create_timer(STEP, self._step)
        self.create_timer(0.2, self._find_commands)
        self.create_timer(1.0, self._follow_mission)

    def _send(self, topic: str, message: Any) -> None:
        self._topics[topic].publish(bytes(typestore(False).serialize_cdr(message, message.__msgtype__)))

    def _find_commands(self) -> None:
        """One process cannot subscribe to a topic as two types, so it takes the publisher's."""
        for info in self.get_publishers_info_by_topic(self.resolve_topic_name("cmd_vel"))[:1]:
            kind = COMMANDS.get(info.topic_type)
            if self._commands and self._commands.msg_type is not kind:
                self.destroy_subscription(self._commands)
                self._commands = None
            elif kind and not self._commands:
                self._commands = self.create_subscription(kind, "cmd_vel", self._obey, 1)

    def _obey(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if math.isfinite(twist.linear.x + twist.angular.z):
            self._command, self._commanded = (twist.linear.x, twist.angular.z), time.monotonic()
            self._set_off = min(self._set_off, self._commanded)

    def _step(self) -> None:
        now, stamp = time.monotonic(), self.get_clock().now().nanoseconds * 1e-9
        forward, turn_rate = self._command if now - self._commanded < COMMAND_TIMEOUT else (0, 0)
        self.robot.drive(forward, turn_rate, min(now - self._stepped, COMMAND_TIMEOUT))
        self._stepped, self._steps = now, self._steps + 1

        localised, odometry = self.robot.transforms(stamp)
        localised = localised._replace(stamp=stamp + VALID_FOR)
        self._send(
            "/tf", build(TF, {"transforms": list(map(transform_fields, [odometry, localised][: 1 + self._has_map]))})
        )
        forward, turn_rate = self.robot.velocity.tolist()
        twist = {"linear": {"x": forward}, "angular": {"z": turn_rate}}
        fields = {"child_frame_id": odometry.child, "pose": {"pose": _pose_fields(odometry)}, "twist": {"twist": twist}}
        self._send("odom", build(ODOMETRY, header(odometry.parent, stamp) | fields))
        if self._steps % STEPS_PER_IMAGE == 0:
            self._look(stamp)

    def _look(self, stamp: float) -> None:
        world, pose, stamped = self.robot.world, self.robot.pose.tolist(), header(OPTICAL.child, stamp)
        self._send("scan", encode_laser(world.laser(*pose), header(LASER.child, stamp)))
        self._send("camera/camera_info", camera_info(world.calibration, stamped))
        self._send("camera/image_raw", encode_image(world.photograph(*pose), "rgb8", stamped))
        if self._has_depth:
            self._send("depth/camera_info", camera_info(DEPTH_CALIBRATION, stamped))
            self._send("depth/image_raw", encode_depth(world.depth(*pose), stamped))

    def _follow_mission(self) -> None:
        """Show the track, repeat the goal until the robot sets off, and say how it went."""
        world, track, stamped = self.robot.world, np.array(self.robot.track), header(self._frame_id, 0)
        if self._topics["track"].get_subscription_count():
            poses = [_pose_fields(Transform("", "", 0, (x, y, 0), quaternion(yaw=yaw))) for x, y, yaw in track.tolist()]
            self._send("track", build(PATH, stamped | {"poses": [{"pose": pose} for pose in poses]}))
        if not (goal := world.scene.goal) or self._has_arrived:
            return
        if self._goal_is_due and self._set_off == math.inf:
            pose = _pose_fields(Transform("", "", 0, (*goal[:2], 0), quaternion(yaw=math.radians(goal[2]))))
            self._send("goal_pose", build("geometry_msgs/msg/PoseStamped", stamped | {"pose": pose}))
        if math.dist(goal[:2], self.robot.pose[:2]) < ARRIVED:
            self._has_arrived, metres = True, np.hypot(*np.diff(track[:, :2], axis=0).T).sum()
            shares = ", ".join(f"{share:.0%} on {name}" for name, share in ground_shares(world, track).items())
            self.get_logger().info(
                f"At the goal after {time.monotonic() - self._set_off:.0f} s and {metres:.1f} m: {shares}"
            )


def main() -> int:
    cv2.setNumThreads(1)  # on pictures this small, more threads only take time from Nav2
    rclpy.init(args=sys.argv)
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(Simulator())
    except TerrainError as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
