"""The heartbeat by which Nav2's lifecycle manager knows that a node is alive."""

import uuid

from rclpy.node import Node

from terrain_classifier.errors import SettingsError
from terrain_classifier.ros.subscriptions import NeverReady

TIMEOUT = 4.0  # s, the manager's default


class Bond:
    """One side of a `bondcpp` bond. It beats with the node's outputs, so the manager learns when they stop."""

    def __init__(self, node: Node, period: float) -> None:
        try:
            from bond.msg import Status
        except ImportError:
            raise SettingsError("without autostart, the node needs the ROS package bond; install it") from None
        self._node, self._publisher = node, node.create_publisher(Status, "bond", 5, callback_group=NeverReady())
        self._status = Status(
            id=node.get_name(), instance_id=str(uuid.uuid4()), heartbeat_timeout=TIMEOUT, heartbeat_period=period
        )

    def beat(self, active: bool = True) -> None:
        self._status.header.stamp, self._status.active = self._node.get_clock().now().to_msg(), active
        self._publisher.publish(self._status)

    def close(self) -> None:
        self.beat(active=False)
        self._node.destroy_publisher(self._publisher)
