"""The rules for Nav2's planner and controller, and for the speed limit."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress

from terrain_classifier.common.files import locate, read_yaml, validate
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import SettingsError
from terrain_classifier.nav2.sections import Finding, Robot, Section
from terrain_classifier.policy.profile import ProfileFile

COST_WEIGHTS = ("cost_travel_multiplier", "cost_penalty", "w_traversal_cost")  # of the Smac and Theta* planners
MPPI, PURE_PURSUIT = "MPPIController", "RegulatedPurePursuitController"
SHIM = "RotationShimController"
COST_CRITICS = {MPPI: ("CostCritic", "ObstaclesCritic"), "DWBLocalPlanner": ("BaseObstacle", "ObstacleFootprint")}
TOP_SPEEDS = ("vx_max", "desired_linear_vel", "max_linear_vel", "max_vel_x", "v_linear_max")  # by the controller
TOP_SPEED, TOP_TURN = 0.5, 1.9  # m/s and rad/s, Nav2's defaults


def _controllers(server: Section) -> Iterator[tuple[str, str]]:
    """Yield where each controller's parameters are, and its class. A wrapper stands for the controller in it."""
    for name in server.names("controller_plugins") or ["FollowPath"]:
        inner = f"{name}.primary_controller"
        if server.plugin(name) != SHIM:
            yield name, server.plugin(name)
        elif kind := server.plugin(inner):  # as from Lyrical on
            yield inner, kind
        else:
            yield name, server.get(inner, "").rpartition("::")[2]


def check_planner(server: Section, robot: Robot) -> Iterator[Finding]:
    for name in (server.names("planner_plugins") or ["GridBased"]) if server.node == "planner_server" else ():
        key, kind = f"{name}.plugin", server.plugin(name) or "NavfnPlanner"
        wrong, right = ("::", "/") if robot.release == "humble" else ("/", "::")
        if robot.release and robot.release != "iron" and re.match(rf"nav2_\w+{wrong}", server.get(key, "")):
            yield server.finding(
                key, f"Nav2 on {robot.release} has no plugin of this name.", f"write {right} for {wrong}."
            )
        if kind == "NavfnPlanner":
            effect = "NavFn stops at the first way that it finds, which often crosses costly ground beside a path."
            yield server.finding(key, effect, "use ThetaStarPlanner, with w_traversal_cost 12.0.", is_fault=False)
    for key in server.values:
        if key.rpartition(".")[2] in COST_WEIGHTS and server.get(key, 1.0) == 0:
            yield server.finding(key, "The planner ignores every cost below lethal.", "set it to 10 or so.")


def check_controller(server: Section) -> Iterator[Finding]:
    for name, kind in _controllers(server):
        critics = COST_CRITICS.get(kind)
        if critics and not any(c in server.names(f"{name}.critics") and server.enabled(f"{name}.{c}") for c in critics):
            yield server.finding(f"{name}.critics", "No critic reads the costmap.", f"add {critics[0]}.")
        key = f"{name}.use_cost_regulated_linear_velocity_scaling"
        if kind == PURE_PURSUIT and server.get(key, True):
            effect = "The controller reads any terrain cost as nearness to an obstacle, and slows down."
            yield server.finding(key, effect, "set it to false, and use the node's speed_limit.", is_fault=False)


def _lowest_share(node: Section) -> float:
    """Return the node's lowest limit, 0 to 1. A profile that is not on this machine counts as the default one."""
    speeds: dict[str, float] = {}
    for name in (Settings().profile, node.get("profile", "")):
        with suppress(SettingsError):
            path = locate(name, "config/profiles", ".yaml")
            speeds = {f"speeds.{c}": h.speed for c, h in validate(ProfileFile, read_yaml(path), path).classes.items()}
    speeds |= {key: node.get(key, 100.0) for key in node.values if key.startswith("speeds.")}
    return min(speeds.values(), default=100) / 100


def _check_progress(server: Section, share: float) -> Iterator[Finding]:
    checkers = server.names("progress_checker_plugins") or [server.get("progress_checker_plugin", "progress_checker")]
    for name, _ in _controllers(server):
        top = next(
            (server.get(f"{name}.{k}", TOP_SPEED) for k in TOP_SPEEDS if f"{name}.{k}" in server.values), TOP_SPEED
        )
        speed = max(share * top, 1e-3)
        is_bare = server.plugin(name) == MPPI and not name.endswith("primary_controller")  # it slows its turns too
        turning = math.pi / max(share * server.get(f"{name}.wz_max", TOP_TURN), 1e-3) if is_bare else 0
        for checker in checkers:
            key, radius = f"{checker}.movement_time_allowance", server.get(f"{checker}.required_movement_radius", 0.5)
            driving, allowed = radius / speed, server.get(key, 10.0)
            needed = driving + turning * (server.plugin(checker) != "PoseProgressChecker")
            if needed >= allowed:
                task = f"drive {radius:g} m" if driving >= allowed else f"turn round and drive {radius:g} m"
                effect = (
                    f"At its lowest speed, {speed:.2f} m/s, the robot cannot {task} in time, and is taken for stuck."
                )
                yield server.finding(key, effect, f"make it {math.ceil(1.5 * needed)}.0.", is_fault=driving >= allowed)


def check_speed(section: Section, robot: Robot) -> Iterator[Finding]:
    if not (robot.node and robot.node.get("speed_limit", False)):
        return
    effect = "It also writes the speed limit, and the last writer wins, so the terrain's limit is lost."
    for name in section.defined("SpeedFilter"):
        if name in section.names("filters") + section.names("plugins") and section.enabled(name):
            yield section.finding(name, effect, "remove it, or turn the node's speed_limit off.", name)
    if section.node == "controller_server":
        topic = section.get("speed_limit_topic", "speed_limit")
        is_absolute = topic.startswith("/") and topic.endswith(f"{robot.namespace}/speed_limit")
        if topic != "speed_limit" and not is_absolute:
            yield section.finding(
                "speed_limit_topic", "The terrain's speed limit is not heard.", "set it to speed_limit."
            )
        yield from _check_progress(section, _lowest_share(robot.node))
