"""A bag through the node's pipeline, on the bag's own time, skipping no frame."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.settings import Settings
from terrain_classifier.inputs import Inputs
from terrain_classifier.methods.classifier import Result
from terrain_classifier.pipeline import TICK, Outputs, Pipeline
from terrain_classifier.sensors.messages import stamp_of
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.truth import Moment

LONGEST_SILENCE = 5.0  # s; ticks beyond this would all say the same


@dataclass(frozen=True)
class Labelled:
    moment: Moment
    rgb: Array
    result: Result
    seconds: float  # from the message to the map


class Replay:
    def __init__(self, bag: Bag, image: str, sides: dict[str, str], settings: Settings) -> None:
        """`sides` gives the input that each other topic feeds."""
        self._bag, self._image, self._sides = bag, image, sides
        self.now = 0.0
        self.start: float | None = None  # when the first image was recorded
        self.pipeline = Pipeline(settings, lambda: self.now)
        self.unreadable = 0

    def __iter__(self) -> Iterator[Labelled | Outputs]:
        """Yield each labelled frame, and the outputs of each tick. The last item is a tick's."""
        inputs, number, due = Inputs(self.pipeline, self._image), 0, None
        for topic, recorded, message in self._bag.messages({self._image, *self._sides}):
            while due is not None and due <= recorded:
                self.now = due
                yield self.pipeline.tick()
                due = max(due + TICK, recorded - LONGEST_SILENCE)
            self.now = recorded
            if topic != self._image:
                getattr(inputs, self._sides[topic])(message)
                continue

            self.start = recorded if self.start is None else self.start
            due = recorded + TICK if due is None else min(due, recorded + TICK)
            began = time.perf_counter()
            if inputs.admit(message):
                if labelled := inputs.label(message):
                    inputs.labelled(message, *labelled)
                    moment = Moment(number, stamp_of(message), recorded, self.start)
                    yield Labelled(moment, *labelled, time.perf_counter() - began)
                else:
                    self.unreadable += 1
            number += 1
        yield self.pipeline.tick()
