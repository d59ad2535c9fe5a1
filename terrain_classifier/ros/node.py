"""The lifecycle node, and its process."""

import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from terrain_classifier.common.settings import NODE_NAME, Settings
from terrain_classifier.errors import TerrainError
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.ros.activation import Activation
from terrain_classifier.ros.outputs import Publishers
from terrain_classifier.ros.overrides import apply_parameter_files
from terrain_classifier.ros.parameters import Parameters

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class TerrainNode(LifecycleNode):
    """Configuring loads the model and the profile. Activating subscribes and starts to publish."""

    def __init__(self, arguments: Sequence[str] = (), **options: Any) -> None:
        """`arguments` are those of the process."""
        super().__init__(NODE_NAME, automatically_declare_parameters_from_overrides=True, **options)
        apply_parameter_files(self, options.get("cli_args") or arguments)
        self.parameters = Parameters(self)
        self.pipeline: Pipeline | None = None
        self._outputs: Publishers | None = None
        self._activation: Activation | None = None

    @property
    def is_ticking(self) -> bool:
        return self._activation is not None

    def start(self) -> bool:
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        if self._activation:
            self._activation.close()
        self._activation = None
        return SUCCESS

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        if self._outputs:
            self._outputs.close()
        self.parameters.detach()
        self.pipeline = self._outputs = None
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy would swallow an error in a transition without a word."""
        try:
            transition()
        except TerrainError as error:
            self.get_logger().error(str(error))
        except Exception:
            self.get_logger().fatal(f"an unexpected error stopped the node from starting\n{traceback.format_exc()}")
        else:
            return SUCCESS
        return FAILURE

    def _configure(self) -> None:
        settings = self.parameters.settings
        if not settings.images:  # the one camera is on the topics `image` and `camera_info`, as they are remapped
            topics = {
                "images": [self.resolve_topic_name("image")],
                "camera_info": settings.camera_info or "camera_info",
            }
            settings = settings.changed(topics)
        pipeline = Pipeline(settings, time.monotonic)
        self.pipeline, self._outputs = pipeline, Publishers(self, pipeline)
        self.parameters.attach(pipeline.profile, self._apply)
        if settings.terrain_map and not Path(settings.terrain_map).expanduser().exists():
            self.get_logger().warning(f"{settings.terrain_map} does not exist yet, so the map starts empty")

    def _activate(self) -> None:
        assert self.pipeline and self._outputs
        self._activation = Activation(self, self.pipeline, self._outputs)
        topics = ", ".join(self.resolve_topic_name(camera.topic) for camera in self.pipeline.cameras)
        self.get_logger().info(f"classifying {topics} with {self.pipeline.settings.model}")

    def _apply(self, settings: Settings) -> None:
        assert self.pipeline and self._outputs
        self.pipeline.configure(settings)
        self._outputs.label_info()


def main() -> int:
    # rclpy's own handlers would close the context before the cautious outputs could be sent.
    signals: list[int] = []
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = TerrainNode(sys.argv[1:])
    except TerrainError as error:
        get_logger(NODE_NAME).error(str(error))
        return 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.parameters.settings.autostart and not node.start():
            return 1
        while not signals:
            try:
                executor.spin_once(None if node.is_ticking else 0.5)  # a timeout costs a new timer for each message
            except (UnicodeDecodeError, rclpy.impl.implementation_singleton.rclpy_implementation.RCLError) as error:
                # rclpy raises these for a message with bad text, and for a lifecycle request out of turn.
                node.get_logger().warning(f"a message or request was refused: {error}", throttle_duration_sec=30)
    except TerrainError as error:
        node.get_logger().error(str(error))
        return 1
    finally:
        node.on_cleanup()
        node.destroy_node()
        rclpy.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main())
