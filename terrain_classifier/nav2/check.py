"""Every check of a Nav2 parameter file."""

from collections.abc import Iterator
from pathlib import Path

from terrain_classifier.common.settings import NODE_NAME
from terrain_classifier.errors import SettingsError
from terrain_classifier.nav2.costmaps import check_global, check_local
from terrain_classifier.nav2.sections import Finding, Section, read_sections

COST_WEIGHTS = ("cost_travel_multiplier", "cost_penalty", "w_traversal_cost")  # of the Smac and Theta* planners
COST_CRITICS = {
    "MPPIController": ("CostCritic", "ObstaclesCritic"),
    "DWBLocalPlanner": ("BaseObstacle", "ObstacleFootprint"),
}


def _check_planner(server: Section) -> Iterator[Finding]:
    for key in server.values:
        if key.rpartition(".")[2] in COST_WEIGHTS and server.get(key, 1.0) == 0:
            yield server.finding(key, "The planner ignores every cost below lethal.", "set it to 2 or more.")


def _check_controller(server: Section) -> Iterator[Finding]:
    for name in server.names("controller_plugins") or ["FollowPath"]:
        critics = COST_CRITICS.get(server.plugin(name))
        if critics and not any(c in server.names(f"{name}.critics") and server.enabled(f"{name}.{c}") for c in critics):
            yield server.finding(f"{name}.critics", "No critic reads the costmap.", f"add {critics[0]}.")
        key = f"{name}.use_cost_regulated_linear_velocity_scaling"
        if server.plugin(name) == "RegulatedPurePursuitController" and server.get(key, True):
            effect = "The controller reads any terrain cost as nearness to an obstacle, and slows down."
            yield server.finding(key, effect, "set it to false, and use the node's speed_limit.", is_fault=False)


def _check_speed(section: Section) -> Iterator[Finding]:
    effect = "It also writes the speed limit, and the last writer wins, so the terrain's limit is lost."
    for name in section.defined("SpeedFilter"):
        if name in section.names("filters") + section.names("plugins") and section.enabled(name):
            yield section.finding(name, effect, "remove it, or turn the node's speed_limit off.", name)
    if not section.get("speed_limit_topic", "speed_limit").endswith("speed_limit"):
        yield section.finding("speed_limit_topic", "The terrain's speed limit is not heard.", "set it to speed_limit.")


def check_file(path: Path) -> list[Finding]:
    sections = read_sections(path)
    if not any(section.node.endswith("costmap") for section in sections):
        raise SettingsError(f"{path} has no local_costmap or global_costmap with ros__parameters; is it Nav2's file?")
    nodes = [section for section in sections if section.node == NODE_NAME]
    findings: list[Finding] = []
    for section in sections:
        inside = [node for node in nodes if section.name.startswith(node.name.removesuffix(NODE_NAME))]
        node = (
            max(inside or nodes, key=lambda node: len(node.name), default=None) if inside or len(nodes) == 1 else None
        )
        namespace = node.name.removesuffix(f"/{NODE_NAME}") if node and "*" not in node.name else ""
        if section.node.endswith("costmap"):
            findings += (
                check_global(section, namespace, node) if "global" in section.node else check_local(section, namespace)
            )
        findings += [*_check_planner(section), *_check_controller(section)]
        if node and node.get("speed_limit", False):
            findings += _check_speed(section)
    for name in ("local_costmap", "global_costmap"):
        if not any(
            section.node.endswith("costmap") and ("global" in section.node) == ("global" in name)
            for section in sections
        ):
            findings.append(
                Finding(
                    name,
                    "This costmap is not in the file, so it was not checked.",
                    "check the file that has it.",
                    is_fault=False,
                )
            )
    return findings
