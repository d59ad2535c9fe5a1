#!/usr/bin/env python3
"""Runs the node beside a simulated robot, with a fault every minute, and measures how it holds up.

    scripts/soak.py --minutes 30
    scripts/soak.py --minutes 1 --no-faults     # for latency and load
    scripts/soak.py --minutes 1 --no-faults --rate 10 --traffic tf

It fails if the node dies, takes over 2 s to recover, or grows by 10 MB after the first minute.
"""

import itertools
import math
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_LOCALHOST_ONLY"] = "1"

import click
import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TransformStamped
from nav_msgs.msg import Path as PathMessage
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, Imu, PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from terrain_classifier.ros.subscriptions import STATIC_TF
from terrain_classifier.sensors.messages import TF
from terrain_classifier.sources.bags.bag import typestore
from terrain_classifier.sources.photos import find_files, read_photo
from terrain_classifier.sources.plain import build, transform_fields
from terrain_classifier.sources.simulation.encode import encode_cloud
from terrain_classifier.sources.simulation.world import CALIBRATION, LIDAR, World

RADIUS = 6.0  # m, of the circle that the robot drives at 1 m/s
FAULT_SECONDS = 4
FAULTS = (
    "camera stops",
    "camera restarts",
    "transforms stop",
    "transforms not finite",
    "transforms late",
    "calibration wrong",
    "buffer truncated",
    "lens covered",
    "time jumps ahead",
    "time jumps back",
    "time at zero",
    "odometry resets",
)
NAMESPACE = f"/soak{os.getpid()}"


class Robot:
    """Publishes a camera and odometry, and listens to the node."""

    def __init__(self, frames: list[np.ndarray], rate: float, cameras: int) -> None:
        self.node = rclpy.create_node("robot", namespace=NAMESPACE)
        self.frames, self.rate = itertools.cycle(frames), rate
        self.others = [self.node.create_publisher(Image, f"other_{n}/image", 2) for n in range(1, cameras)]
        self.reliable, self.offset, self.began = True, 0.0, time.monotonic()
        self.camera = self.node.create_publisher(Image, "image", 2)
        self.info = self.node.create_publisher(CameraInfo, "camera_info", 2)
        self.tf = self.node.create_publisher(TFMessage, "tf", 10)
        self.sent: dict[int, float] = {}
        self.latencies: list[float] = []
        self.statuses: set[str] = set()
        self.count, self.labelled_at, self.status = 0, 0.0, "nothing yet"
        self.node.create_subscription(Image, f"terrain/{'image/' * (cameras > 1)}labels", self._labels, 10)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnostics, 10)

    def _labels(self, message: Image) -> None:
        self.labelled_at = time.monotonic()
        if sent := self.sent.pop(Time.from_msg(message.header.stamp).nanoseconds, None):
            self.latencies.append(self.labelled_at - sent)

    def _diagnostics(self, message: DiagnosticArray) -> None:
        self.status = next((s.message for s in message.status if s.name.startswith(NAMESPACE[1:])), self.status)
        self.statuses.add(self.status.partition(":")[0])

    def end(self, fault: str) -> None:
        """Make the changes that happen at one instant."""
        self.offset += {"time jumps ahead": 1e5, "time jumps back": -1e5}.get(fault, 0)
        if fault == "odometry resets":
            self.began = time.monotonic()
        if fault == "camera restarts":
            self.node.destroy_publisher(self.camera)
            self.reliable = not self.reliable
            policy = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
            self.camera = self.node.create_publisher(Image, "image", QoSProfile(depth=2, reliability=policy))

    def publish(self, fault: str) -> None:
        now = 0 if fault == "time at zero" else time.time() + self.offset
        transform = TransformStamped(child_frame_id="base_link")
        transform.header.frame_id, transform.header.stamp = (
            "odom",
            Time(seconds=now - (fault == "transforms late")).to_msg(),
        )
        yaw, pose = (time.monotonic() - self.began) / RADIUS, transform.transform
        pose.translation.x, pose.translation.y = RADIUS * math.sin(yaw), RADIUS * (1 - math.cos(yaw))
        pose.rotation.z, pose.rotation.w = (
            math.sin(yaw / 2),
            math.nan if fault == "transforms not finite" else math.cos(yaw / 2),
        )
        if fault != "transforms stop":
            self.tf.publish(TFMessage(transforms=[transform]))
        height = 360 if fault == "calibration wrong" else 480
        self.info.publish(CameraInfo(width=640, height=height, k=[float(value) for value in CALIBRATION.k]))
        if fault in ("camera stops", "camera restarts"):
            return

        rgb = next(self.frames) if self.reliable else cv2.resize(next(self.frames), (320, 240))
        image = Image(height=rgb.shape[0], width=rgb.shape[1], step=rgb[0].size, encoding="rgb8")
        image.header.stamp = Time(seconds=now).to_msg()
        image.data.frombytes(
            (rgb // 32 if fault == "lens covered" else rgb).tobytes()[: -9 if fault == "buffer truncated" else None]
        )
        self.sent[Time.from_msg(image.header.stamp).nanoseconds] = time.monotonic()
        self.count += 1
        for camera in (self.camera, *self.others):
            camera.publish(image)

    def run(self, seconds: float, fault: str = "") -> float | None:
        """Publish for a while. Return how long it was until the node was labelling and well, if it came to that."""
        start, well = time.monotonic(), None
        for frame in range(round(seconds * self.rate)):
            time.sleep(max(start + frame / self.rate - time.monotonic(), 0))
            self.publish(fault)
            if well is None and self.status == "ok" and self.labelled_at > start:
                well = time.monotonic() - start
        return well


def to_ros(message: Any, kind: type) -> Any:
    return deserialize_message(bytes(typestore(ros1=False).serialize_cdr(message, message.__msgtype__)), kind)


def chatter(node: Node, kind: str) -> None:
    """Publish what a real robot also does: its joints at 200 Hz and an IMU at 400, or a long plan or a lidar at 10."""
    if kind == "lidar":
        mount = build(TF, {"transforms": [transform_fields(LIDAR)]})
        node.create_publisher(TFMessage, "tf_static", STATIC_TF).publish(to_ros(mount, TFMessage))
        cloud = to_ros(encode_cloud(World().scan(6, 0, 0, 128, 1024), {}), PointCloud2)
        publisher, cloud.header.frame_id = node.create_publisher(PointCloud2, "points", 2), LIDAR.child
        while not time.sleep(0.098):
            cloud.header.stamp = Time(seconds=time.time() - 0.05).to_msg()
            publisher.publish(cloud)
    if kind == "plan":
        plan = PathMessage(poses=[PoseStamped() for _ in range(5000)])
        for number, pose in enumerate(plan.poses):
            plan.header.frame_id = pose.header.frame_id = "odom"
            angle = number / 20 / RADIUS
            pose.pose.position.x, pose.pose.position.y = RADIUS * math.sin(angle), RADIUS * (1 - math.cos(angle))
        publisher, data = node.create_publisher(PathMessage, "plan", 1), serialize_message(plan)
        while not time.sleep(0.1):
            publisher.publish(data)
    tf, imu = node.create_publisher(TFMessage, "tf", 100), node.create_publisher(Imu, "imu", 100)
    joints = TFMessage(transforms=[TransformStamped(child_frame_id=f"joint_{number}") for number in range(30)])
    header, start = Header(frame_id="base_link"), time.monotonic()
    for joint in joints.transforms:
        joint.header = header
    for count in itertools.count():
        time.sleep(max(start + count / 400 - time.monotonic(), 0))
        header.stamp = Time(seconds=time.time()).to_msg()
        imu.publish(Imu(header=header))
        if count % 2:
            tf.publish(joints)


def usage(process: subprocess.Popen[bytes]) -> tuple[float, float]:
    """Return a process's resident megabytes and its seconds of processor time."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6, (int(fields[11]) + int(fields[12])) / os.sysconf(
        "SC_CLK_TCK"
    )


def measure(robot: Robot, node: subprocess.Popen[bytes], minutes: float, faults: bool) -> bool:
    launched = time.monotonic()
    while not robot.labelled_at and node.poll() is None:
        robot.run(0.1)
    print(f"first labels after {robot.labelled_at - launched:.1f} s", flush=True)
    robot.run(2)
    robot.sent, robot.latencies, robot.count, robot.statuses = {}, [], 0, set()
    start, busy, recoveries = time.monotonic(), usage(node)[1], [0.0]
    robot.run(60 * min(minutes, 1))
    settled = usage(node)[0]
    for fault in itertools.islice(itertools.cycle(FAULTS if faults else [""]), max(round(minutes) - 1, 0)):
        robot.run(FAULT_SECONDS, fault)
        said = robot.status
        robot.end(fault)
        robot.status = "not heard since"
        recoveries.append(robot.run(60 - FAULT_SECONDS) or math.inf)
        print(f"{fault}: '{said[:60]}', well after {recoveries[-1]:.1f} s, {usage(node)[0]:.1f} MB", flush=True)
    time.sleep(0.2)

    memory, seconds = usage(node)
    median, slowest = 1e3 * np.percentile(robot.latencies, [50, 99])
    load = (seconds - busy) / (time.monotonic() - start)
    print(f"labelled {len(robot.latencies)} of {robot.count}; latency {median:.1f} ms, p99 {slowest:.1f} ms")
    print(f"{load:.1%} of a core; {memory:.0f} MB, {memory - settled:+.1f} after the first minute")
    print(f"diagnostics: {', '.join(sorted(robot.statuses))}")
    return node.poll() is None and max(recoveries) < 2 and memory - settled < 10


@click.command(help=__doc__)
@click.option("--minutes", default=30.0)
@click.option("--faults/--no-faults", default=True)
@click.option("--model", default="cnn_forest")
@click.option(
    "--photos", type=click.Path(exists=True, path_type=Path), help="Publish these in place of the simulation."
)
@click.option("--rate", default=30.0, help="Images a second from each camera.")
@click.option("--cameras", default=1)
@click.option(
    "--traffic", type=click.Choice(["tf", "plan", "lidar"]), multiple=True, help="Add a real robot's other messages."
)
def main(
    minutes: float, faults: bool, model: str, photos: Path | None, rate: float, cameras: int, traffic: tuple[str, ...]
) -> None:
    world = World()
    frames = (
        [read_photo(path) for path in find_files(photos, {".jpg"})]
        if photos
        else [world.render(*world.robot(t))[0] for t in range(12)]
    )
    rclpy.init()
    robot = Robot([cv2.resize(frame, (640, 480)) for frame in frames], rate, cameras)
    for kind in traffic:
        threading.Thread(target=chatter, args=[robot.node, kind], daemon=True).start()
    executor = rclpy.get_global_executor()
    threading.Thread(target=rclpy.spin, args=[robot.node, executor], daemon=True).start()
    settings = (
        f"model:={model}",
        "camera_height:=1",
        "camera_pitch:=22",
        "global_mask:=true",
        "use_map:=false",
        "speed_limit:=true",
        *["points:=points"] * ("lidar" in traffic),
        f"use_imu:={'tf' in traffic}",
        *[f"images:=image,{','.join(f'other_{n}/image' for n in range(1, cameras))}"] * (cameras > 1),
        *(f"cameras.other_{n}.camera_yaw:={360 * n // cameras}" for n in range(1, cameras)),
        *(f"cameras.other_{n}.camera_info:=camera_info" for n in range(1, cameras)),
    )
    command = [
        sys.executable,
        "-m",
        "terrain_classifier.ros.node",
        "--ros-args",
        "-r",
        f"__ns:={NAMESPACE}",
        "-r",
        "/tf:=tf",
        "-r",
        "/tf_static:=tf_static",
    ]
    with subprocess.Popen([*command, *(word for setting in settings for word in ("-p", setting))]) as node:
        try:
            passed = measure(robot, node, minutes, faults)
        finally:
            node.terminate()
            executor.shutdown()
    sys.exit(0 if passed and node.returncode == 0 else 1)


if __name__ == "__main__":
    main()
