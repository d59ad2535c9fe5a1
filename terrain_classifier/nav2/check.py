"""Every check of a Nav2 parameter file."""

import os
from collections.abc import Iterator
from pathlib import Path

from terrain_classifier.common.settings import NODE_NAME
from terrain_classifier.errors import SettingsError
from terrain_classifier.nav2.controllers import check_controller, check_planner, check_speed
from terrain_classifier.nav2.costmaps import check_global, check_local
from terrain_classifier.nav2.sections import SUBSTITUTION, Finding, Robot, Section, read_sections
from terrain_classifier.nav2.spelling import check_repeats, check_spelling, is_misplaced


def _release(sections: list[Section]) -> str:
    """Without ROS, go by a key that came with Kilted."""
    is_recent = any("error_code_name_prefixes" in section.values for section in sections)
    return os.environ.get("ROS_DISTRO") or "kilted" * is_recent


def _robot_of(section: Section, sections: list[Section]) -> Robot:
    nodes = [other for other in sections if other.is_ours]
    inside = [node for node in nodes if section.name.startswith(node.name.removesuffix(NODE_NAME))]
    node = max(inside or nodes, key=lambda node: len(node.name)) if inside or len(nodes) == 1 else None
    is_known = node and "*" not in node.name and not SUBSTITUTION.search(node.name)
    namespace = node.name.removesuffix(f"/{NODE_NAME}") if node and is_known else ""
    return Robot(node, namespace, _release(sections))


def _check_section(section: Section, robot: Robot) -> Iterator[Finding]:
    yield from check_spelling(section)
    if section.is_costmap and not is_misplaced(section):
        yield from (check_global if "global" in section.node else check_local)(section, robot)
    yield from check_planner(section, robot)
    yield from check_controller(section)
    yield from check_speed(section, robot)


def check_file(path: Path) -> list[Finding]:
    sections = read_sections(path)
    findings = [*check_repeats(path), *(f for s in sections for f in _check_section(s, _robot_of(s, sections)))]
    costmaps = [section.node for section in sections if section.is_costmap]
    if not costmaps and not any(finding.is_fault for finding in findings):
        raise SettingsError(f"{path} has no local_costmap or global_costmap with ros__parameters; is it Nav2's file?")
    for name in ("local_costmap", "global_costmap"):
        if not any(("global" in node) == ("global" in name) for node in costmaps):
            effect = "This costmap is not in the file, so it was not checked."
            findings.append(Finding(name, effect, "check the file that has it.", is_fault=False))

    open_keys = {section.label(key) for section in sections for key in section.values if section.is_open(key)}
    effect = "A launch file substitutes this value, so it cannot be checked."
    return [
        Finding(finding.key, effect, f"unless it comes out right, {finding.fix}", finding.layers, is_fault=False)
        if finding.key in open_keys
        else finding
        for finding in findings
    ]
