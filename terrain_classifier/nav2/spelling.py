"""What Nav2 would ignore or refuse in a parameter file, whatever it says."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from terrain_classifier.nav2.sections import NUMBER, Finding, Section, unquoted

SERVERS = ("controller_server", "planner_server")


def is_misplaced(costmap: Section) -> bool:
    """A costmap's node has its own name for its namespace."""
    *outer, namespace, _ = f"/{costmap.name}".split("/")
    return namespace not in (costmap.node, "*", "**") or outer[-1] in SERVERS


def check_repeats(path: Path) -> Iterator[Finding]:
    for name, count in Counter(re.findall(r"(?m)^([\w/*]+) *:", path.read_text("utf-8", "replace"))).items():
        if count > 1:
            effect = f"The file has this section {count} times, and Nav2's launch files keep only the last."
            yield Finding(name, effect, "merge them into one.")


def check_spelling(section: Section) -> Iterator[Finding]:
    if section.is_costmap and is_misplaced(section):
        fix = f"write it at the top level, as `{section.node}: {section.node}: ros__parameters:`."
        effect = f"Nav2 ignores this section, since the costmap's node is /{section.node}/{section.node}."
        yield Finding(section.name.lstrip("/"), effect, fix)
    if not section.is_costmap and section.node not in SERVERS:
        return
    for name in dict.fromkeys(
        key.partition(".")[0] for key in section.values if re.match(r"\w+_costmap\..*plugin", key)
    ):
        effect = "Nav2 ignores these keys, since the costmap is a node of its own."
        yield section.finding(name, effect, f"move them to `{name}: {name}: ros__parameters:`.")
    for key, value in section.values.items():
        # YAML takes 1e-3 for text, and ROS for a number.
        if unquoted(value) is not value and not ((number := NUMBER.fullmatch(value)) and number["exponent"]):
            yield section.finding(key, f"In quotes, '{value}' is text, and Nav2 will not start.", "remove the quotes.")
        elif section.is_costmap and key in ("width", "height") and isinstance(value, float):
            yield section.finding(
                key, "Nav2 takes only a whole number here, and will not start.", f"write {value:.0f}."
            )
