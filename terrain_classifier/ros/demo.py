"""The simulated drive through the real node, drawn from what the node publishes."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image

from terrain_classifier.common.settings import Settings
from terrain_classifier.evaluation.demo import DISCLAIMER, SHOWN_TIME, record_drive, write_picture
from terrain_classifier.ros.subscriptions import LATCHED
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import stamp_of, to_grid
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, START
from terrain_classifier.sources.simulation.world import World


def _listen(bag: Path) -> tuple[Any, Any]:
    """Run the node and the player. Return the overlay nearest to the shown time, and the last costmap."""
    namespace, heard = f"/demo_{os.getpid()}", dict[str, Any]()

    def keep_overlay(message: Image) -> None:
        if "overlay" not in heard or stamp_of(message) - START <= SHOWN_TIME + 1e-3:
            heard["overlay"] = message

    def run(module: str, *words: object) -> "subprocess.Popen[bytes]":
        remaps = (f"__ns:={namespace}", "/tf:=tf", "/tf_static:=tf_static", "/clock:=clock")
        command = [sys.executable, "-m", f"terrain_classifier.ros.{module}", *map(str, words), "--ros-args"]
        process = stack.enter_context(subprocess.Popen([*command, *(w for remap in remaps for w in ("-r", remap))]))
        stack.callback(process.terminate)
        return process

    with ExitStack() as stack:
        rclpy.init(args=[])
        stack.callback(rclpy.try_shutdown)
        listener = rclpy.create_node("listener", namespace=namespace)
        listener.create_subscription(Image, "terrain/overlay", keep_overlay, 5)
        listener.create_subscription(OccupancyGrid, "terrain/costmap", lambda m: heard.update(costmap=m), LATCHED)
        settings = f"images:={IMAGE_TOPIC.lstrip('/')}", "use_sim_time:=true", "costmap_size:=30.0"
        node = run("node", "--ros-args", *(word for setting in settings for word in ("-p", setting)), "--")
        player = run("player", bag)
        while player.poll() is None and node.poll() is None:
            rclpy.spin_once(listener, timeout_sec=0.1)
        if player.poll() != 0 or len(heard) < 2:
            raise SystemExit("the node published nothing to draw; its log is above")
    return heard["overlay"], heard["costmap"]


def main(out: Path) -> None:
    world = World()
    with tempfile.TemporaryDirectory() as scratch:
        print("Simulating the drive, then playing it through the node", flush=True)
        overlay, costmap = _listen(record_drive(Path(scratch), world, Settings()))
    path = np.array([world.robot(time)[:2] for time in np.linspace(0, world.scene.seconds, 100)])
    rgb = world.render(*world.robot(stamp_of(overlay) - START))[0]
    write_picture(out / "demo.png", rgb, decode_image(overlay), to_grid(costmap), path)
    print(f"The picture is {out / 'demo.png'}\n{DISCLAIMER}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
