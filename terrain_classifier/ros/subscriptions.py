"""Subscriptions that follow their publishers."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from terrain_classifier.ros.overrides import qos_overrides

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATIC_TF = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class NeverReady(ReentrantCallbackGroup):
    """Keeps an entity and its events out of the executor, which goes over all that it holds twice for each message."""

    def can_execute(self, entity: Any) -> bool:
        return False


class MatchedSubscription:
    """Subscribes to the first of its topics that has a publisher, as reliably as all publishers there allow.

    A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large images.
    A stream of small messages, with a `depth` above 1, stays best-effort, since subscribing again leaves a gap.
    Without a `callback`, messages wait for `take`. Waking rclpy's executor costs ten times as much as taking one.
    """

    def __init__(
        self,
        node: Node,
        topics: dict[str, type],
        callback: Callable[[Any], None] | None = None,
        depth: int = 1,
        latched: bool = False,
    ) -> None:
        self._node, self._callback, self._depth, self._latched = node, callback, depth, latched
        self._topics = {node.resolve_topic_name(topic): kind for topic, kind in topics.items()}
        self._choice: tuple[str, bool, bool] | None = None
        self._subscription: Subscription | None = None
        self.match()

    def match(self) -> None:
        choice = self._choice or (next(iter(self._topics)), False, False)
        for topic in self._topics if self._depth == 1 else ():
            if offers := [entry.qos_profile for entry in self._node.get_publishers_info_by_topic(topic)]:
                reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
                durable = self._latched and all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
                choice = topic, reliable, durable
                break
        if choice != self._choice:
            self.close()
            topic, reliable, durable = self._choice = choice
            qos = QoSProfile(
                depth=self._depth,
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if durable else DurabilityPolicy.VOLATILE,
            )
            self._subscription = self._node.create_subscription(
                self._topics[topic],
                topic,
                self._callback or (lambda _: None),
                qos,
                callback_group=None if self._callback else NeverReady(),
                qos_overriding_options=qos_overrides(self._node, topic, "subscription"),
            )

    def take(self, raw: bool = False) -> list[Any]:
        """Return the waiting messages or, if `raw`, their bytes."""
        assert self._subscription
        messages: list[Any] = []
        with (handle := self._subscription.handle):
            while len(messages) < self._depth and (taken := handle.take_message(self._subscription.msg_type, raw)):
                messages.append(taken[0])
        return messages

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
