"""The settings as ROS parameters."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from terrain_classifier.common.classes import UNKNOWN_NAME
from terrain_classifier.common.settings import ROS_OWN, TABLES, Settings, is_live
from terrain_classifier.errors import SettingsError
from terrain_classifier.policy.profile import Profile


def _is_setting(name: str) -> bool:
    return name.partition(".")[0] in Settings.model_fields


def _descriptor(name: str) -> ParameterDescriptor:
    # The settings check types themselves, and accept `1` for 1.0.
    description = Settings.model_fields[name.partition(".")[0]].description
    return ParameterDescriptor(description=description, dynamic_typing=True)


class Parameters:
    """Declares a parameter for each setting, on a node that has declared its overrides, and vets every change."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._apply: Callable[[Settings], None] | None = None
        self._listing = False
        given = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
        self._chosen: dict[str, Any] = {name: value for name, value in given.items() if _is_setting(name)}
        if unknown_names := [name for name in given if not _is_setting(name) and not name.startswith(ROS_OWN)]:
            node.get_logger().warning(f"these parameters are not settings of this node: {', '.join(unknown_names)}")
        # An empty list has no type in ROS, so it is declared as empty text.
        self._list({name: "" if value == () else value for name, value in Settings() if not isinstance(value, dict)})
        node.add_on_set_parameters_callback(self._vet)

    @property
    def settings(self) -> Settings:
        return Settings().changed(self._chosen)

    def attach(self, profile: Profile, apply: Callable[[Settings], None]) -> None:
        """Show the profile's values as parameters, and from now on allow live changes only."""
        ids = {name: profile.names.index(name) for name in [*profile.on_ground, UNKNOWN_NAME]}
        self._list({f"costs.{name}": int(profile.costs[index]) for name, index in ids.items()})
        self._list({f"speeds.{name}": float(profile.speeds[ids[name]]) for name in profile.on_ground})
        self._apply = apply

    def detach(self) -> None:
        self._apply = None
        for name in self._node.get_parameters_by_prefix(""):
            if name.partition(".")[0] in TABLES and name not in self._chosen:
                self._node.undeclare_parameter(name)

    def _list(self, values: dict[str, Any]) -> None:
        self._listing = True  # these are defaults, not a user's choices
        for name, value in values.items():
            if self._node.has_parameter(name):
                self._node.set_descriptor(name, _descriptor(name))
            else:
                self._node.declare_parameter(name, value, _descriptor(name))
        self._listing = False

    def _vet(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if _is_setting(p.name) and not self._listing}
        if changes:
            try:
                settings = Settings().changed(self._chosen | changes)
                if self._apply:
                    if fixed := [name for name in changes if not is_live(name)]:
                        raise SettingsError(f"{', '.join(fixed)} can only be set while the node is unconfigured")
                    self._apply(settings)
            except SettingsError as error:
                return SetParametersResult(successful=False, reason=str(error))
            self._chosen |= changes
        return SetParametersResult(successful=True)
