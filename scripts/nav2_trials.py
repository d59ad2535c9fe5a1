"""Drives the simulated scenes with your installed Nav2, and writes the table and the pictures of the docs.

    python scripts/nav2_trials.py OUT [--runs 5] [--only TEXT]

Each run is kept in OUT, with its log, so that a second call goes on where the first stopped.
"""

import argparse
import itertools
import json
import math
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}

import matplotlib.pyplot as plt
import numpy as np
import rclpy
import yaml
from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as Track
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import Image

from terrain_classifier.common.files import share_directory
from terrain_classifier.evaluation.demo import write_picture
from terrain_classifier.sensors.images import decode_image
from terrain_classifier.sensors.messages import to_grid
from terrain_classifier.sources.simulation.robot import ground_shares, touches_hazard
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World

SCENES = ("way_round", "goal_on_grass", "hazard", "pit", "costly_field", "goal_behind")
COLOURS = {"mppi": "#1060ff", "pure_pursuit": "#ffd400"}
GROUND_COLOURS = {"grass": "#8fb66b", "paving": "#d3b5a3", "gravel": "#666666", "pit": "#333333"}
PICTURED = "way_round-mppi-no map-0"
LONGEST = 120  # s


def without_terrain(out: Path) -> Path:
    content = yaml.safe_load((share_directory() / "config/nav2/with_map.yaml").read_text())
    content["terrain_classifier"]["ros__parameters"]["speed_limit"] = False
    content["local_costmap"]["local_costmap"]["ros__parameters"]["plugins"].remove("terrain_layer")
    del content["global_costmap"]["global_costmap"]["ros__parameters"]["filters"]
    (out / "baseline.yaml").write_text(yaml.safe_dump(content))
    return out / "baseline.yaml"


def watch(node: Node) -> Callable[[Path, np.ndarray], None]:
    """Listen to the robot, and return a function that draws the README's picture."""
    images, overlays, costmaps = [], [], []
    node.create_subscription(Image, "camera/image_raw", images.append, 5)
    node.create_subscription(Image, "terrain/overlay", overlays.append, 5)
    node.create_subscription(OccupancyGrid, "terrain/costmap", costmaps.append, 1)

    def draw_picture(path: Path, track: np.ndarray) -> None:
        overlay, grid = overlays[len(overlays) // 2], to_grid(costmaps[-1])
        image = next(image for image in images if image.header.stamp == overlay.header.stamp)
        write_picture(path, decode_image(image), decode_image(overlay), grid, track[:, :2])

    return draw_picture


def navigate(scene: str, use_map: bool, log: Path, picture: Path | None) -> dict:
    """Send the goal as soon as Nav2 is up, and follow the robot."""
    node, heard = rclpy.create_node("trial"), {"recoveries": 0, "track": Track()}
    node.create_subscription(Track, "track", lambda track: heard.update(track=track), 1)
    client, goal, deadline = (
        ActionClient(node, NavigateToPose, "navigate_to_pose"),
        NavigateToPose.Goal(),
        time.time() + LONGEST,
    )

    draw_picture = watch(node) if picture else None

    def spin_until(condition: Callable[[], bool]) -> bool:
        while not condition() and time.time() < deadline:
            rclpy.spin_once(node, timeout_sec=0.2)
        return condition()

    def count(message: NavigateToPose.Impl.FeedbackMessage) -> None:
        heard["recoveries"] = message.feedback.number_of_recoveries

    pose, (x, y, heading) = goal.pose.pose, read_scene(scene).goal
    goal.pose.header.frame_id, pose.position.x, pose.position.y = "map" if use_map else "odom", x, y
    pose.orientation.z, pose.orientation.w = math.sin(math.radians(heading / 2)), math.cos(math.radians(heading / 2))
    if not spin_until(lambda: "Managed nodes are active" in log.read_text() and client.server_is_ready()):
        raise SystemExit(f"Nav2 did not start; see {log}")
    start, accepted = time.time(), client.send_goal_async(goal, count)
    if not spin_until(accepted.done):
        raise SystemExit(f"Nav2 did not answer; see {log}")
    result = accepted.result().get_result_async()
    arrived = spin_until(result.done) and result.result().status == GoalStatus.STATUS_SUCCEEDED
    seconds, deadline = time.time() - start, time.time() + 1.5
    spin_until(lambda: False)
    poses = (entry.pose for entry in heard["track"].poses)
    track = [(p.position.x, p.position.y, 2 * math.atan2(p.orientation.z, p.orientation.w)) for p in poses]
    if draw_picture:
        draw_picture(picture, np.array(track))
    client.destroy()
    node.destroy_node()
    return {"arrived": arrived, "seconds": seconds, "recoveries": heard["recoveries"], "track": track}


def run(file: Path, scene: str, controller: str, mode: str) -> None:
    use_map = mode != "no map"
    arguments = {"scene": scene, "controller": controller, "use_map": str(use_map).lower(), "send_goal": "false"}
    if mode == "terrain off":
        arguments["nav2_params"] = str(without_terrain(file.parent))
    command = ["ros2", "launch", "terrain_classifier", "demo.launch.py", *(f"{k}:={v}" for k, v in arguments.items())]
    with file.with_suffix(".log").open("w") as log:
        launch = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            picture = file.with_name("demo.png") if file.stem == PICTURED else None
            result = navigate(scene, use_map, Path(log.name), picture)
        finally:
            os.killpg(launch.pid, signal.SIGKILL)
            launch.wait()
    file.write_text(json.dumps(result | {"scene": scene, "controller": controller, "mode": mode}))


def print_table(runs: list[dict]) -> None:
    print("| Scene | Controller | | Arrived | Recoveries | In the hazard | Metres | Seconds | On paving, least |")
    print("|---" * 9 + "|")
    for key, same in itertools.groupby(runs, lambda run: (run["scene"], run["controller"], run["mode"])):
        world, group = World(read_scene(key[0])), list(same)
        tracks = [np.array(run["track"]) for run in group]
        cells = (
            f"{sum(run['arrived'] for run in group)} of {len(group)}",
            sum(run["recoveries"] for run in group),
            sum(touches_hazard(world, track) for track in tracks),
            f"{np.mean([np.hypot(*np.diff(track[:, :2], axis=0).T).sum() for track in tracks]):.1f}",
            f"{np.mean([run['seconds'] for run in group]):.0f}",
            f"{min(ground_shares(world, track).get('paving', 0) for track in tracks):.0%}",
        )
        print("|", " | ".join(map(str, (*key, *cells))), "|")


def draw(runs: list[dict], path: Path) -> None:
    figure, axes = plt.subplots(2, 3, figsize=(13, 6), layout="constrained")
    x, y = np.meshgrid(np.arange(-2, 14, 0.02), np.arange(-4.5, 5.5, 0.02))
    for scene, plot in zip(SCENES, axes.flat, strict=True):
        world = World(read_scene(scene))
        colours = np.array([plt.matplotlib.colors.to_rgb(GROUND_COLOURS[name]) for name in world.scene.grounds])
        plot.imshow(colours[world.ground_at(x, y)], origin="lower", extent=(-2, 14, -4.5, 5.5))
        for run in (run for run in runs if run["scene"] == scene):
            is_off = run["mode"] == "terrain off"
            style = (
                {"color": "#d00000", "label": "terrain off"}
                if is_off
                else {"color": COLOURS[run["controller"]], "label": run["controller"]}
            )
            plot.plot(*np.array(run["track"]).T[:2], linewidth=0.9, **style)
        plot.plot(*world.scene.start, "ko", *world.scene.goal[:2], "k*", markersize=9)
        plot.set(title=scene, xlim=(-2, 14), ylim=(-4.5, 5.5))
    lines = dict(zip(*axes[0, 0].get_legend_handles_labels()[::-1], strict=True))
    axes[0, 0].legend(lines.values(), lines, loc="lower right", ncols=3, fontsize=9)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", default="", help="run only where this is in SCENE-CONTROLLER-MODE-NUMBER")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    cases = [
        (scene, controller, mode)
        for scene, controller in itertools.product(SCENES, COLOURS)
        for mode in ("map", "no map", *["terrain off"] * (scene == SCENES[0]))
    ]
    files = {(case, n): given.out.resolve() / f"{'-'.join(case)}-{n}.json" for case in cases for n in range(given.runs)}
    rclpy.init()
    for (case, _), file in sorted(files.items(), key=lambda item: item[0][1]):
        if given.only in file.name and not file.exists():
            run(file, *case)
    runs = [json.loads(file.read_text()) for file in files.values() if file.exists()]
    print_table(runs)
    draw(runs, given.out / "nav2_tracks.png")


if __name__ == "__main__":
    main()
