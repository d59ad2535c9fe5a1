"""The parameters that a node is given on its command line."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSPolicyKind
from rclpy.qos_overriding_options import QoSOverridingOptions

from terrain_classifier.common.files import read_yaml
from terrain_classifier.common.settings import node_sections, section_matches


def apply_parameter_files(node: Node, arguments: Sequence[str]) -> None:
    """Set the files' parameters again, so that a later file wins over an earlier one, and `-p` over them all.

    ROS lets a section's name decide that, and under a namespace ignores a section that has only the node's name.
    """
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--params-file", action="append", default=[], type=Path)
    parser.add_argument("-p", "--param", action="append", default=[])
    given, name = parser.parse_known_args(arguments)[0], node.get_fully_qualified_name()
    values: dict[str, Any] = {}
    for path in given.params_file:
        sections = list(node_sections(read_yaml(path, typed=True)))
        for pattern, section in sorted(sections, key=lambda entry: ("*" not in entry[0], len(entry[0]))):
            if pattern == f"/{node.get_name()}" or section_matches(pattern, name):
                values |= section
    for rule in given.param:
        target, _, text = rule.partition(":=")
        if (key := target.removeprefix(f"{node.get_name()}:")) in values:
            values[key] = yaml.safe_load(text)
    for key in values:
        if values[key] in (None, []):
            continue
        if not node.has_parameter(key):
            node.declare_parameter(key, values[key], ParameterDescriptor(dynamic_typing=True))
        node.set_parameters([Parameter(key, value=values[key])])


def qos_overrides(node: Node, topic: str, entity: str) -> QoSOverridingOptions | None:
    """Return the policies that the user has set for a `publisher` or `subscription`.

    Offering the others too would declare them, and so fix at their first values what should follow a publisher.
    """
    given = node.get_parameters_by_prefix(f"qos_overrides.{node.resolve_topic_name(topic)}.{entity}")
    kinds = [kind for kind in QoSPolicyKind if kind.name.lower() in given]
    return QoSOverridingOptions(kinds) if kinds else None
