"""A run's figures in a few sentences. The first answers whether the robot would have driven well."""

from collections.abc import Iterator, Mapping
from typing import Any

from terrain_classifier.evaluation.drive import UNSEEN_NAME

LEAST_DISTANCE = 1.0  # m
MOST_HAZARD, MOST_UNSEEN = 5, 50  # percent of the track
LEAST_SPEED = 50  # percent, on average


def _largest(values: Mapping[str, float], form: str) -> str:
    return ", ".join(form.format(name, value) for name, value in list(values.items())[:3])


def _answer(figures: dict[str, Any]) -> str:
    """The robot did drive this track, so a hazard on it is taken for a false alarm."""
    track = figures["track"]
    hazard, unseen = sum(track["hazard_shares"].values()), track["class_shares"].get(UNSEEN_NAME, 0)
    if not figures["mapped_area"]:
        return "There is no map to judge: no ground was mapped. The warnings say why."
    if figures["distance"] < LEAST_DISTANCE:
        return f"There is no track to judge: the odometry shows less than {LEAST_DISTANCE:g} m of driving."
    if hazard > MOST_HAZARD:
        return (
            f"The robot would have avoided ground that it really drove on: {hazard:.0f}% of its track is marked as a "
            f"hazard, because of {_largest(track['hazard_shares'], '{} ({:.0f}%)')}."
        )
    if unseen > MOST_UNSEEN:
        return f"The robot would have driven mostly blind: {unseen:.0f}% of its track had not been seen."
    if figures["mean_speed"] < LEAST_SPEED:
        return f"The robot could have followed this track, but at under {LEAST_SPEED}% of its top speed."
    return "The robot would have driven this track well."


def _drive(figures: dict[str, Any]) -> Iterator[str]:
    track = figures["track"]
    yield _answer(figures)
    yield (
        f"Over {figures['distance']:.0f} m and {figures['seconds']:.0f} s, the profile {figures['profile']['name']} "
        f"allowed {figures['mean_speed']:.0f}% of the top speed on average."
    )
    if figures["slow_seconds"]:
        yield f"It slowed mostly for {_largest(figures['slow_seconds'], '{} ({:.1f} s)')}."
    if figures["distance"] >= LEAST_DISTANCE and track["mean_cost"] is not None:
        yield (
            f"The track was mostly {_largest(track['class_shares'], '{} ({:.0f}%)')}, "
            f"with a mean cost of {track['mean_cost']:.0f} out of 100."
        )
        if 0 < (hazard := sum(track["hazard_shares"].values())) <= MOST_HAZARD:
            metres, causes = hazard / 100 * figures["distance"], ", ".join(track["hazard_shares"])
            yield f"A planner would have avoided {metres:.1f} m of it, because of {causes}."


def _scores(figures: dict[str, Any]) -> str:
    if not (scores := figures["scores"]):
        return "There are no true labels to score against, so check the labels in the pictures."
    weakest = min(scores["iou"], key=scores["iou"].get)
    return (
        f"On {figures['frames_with_truth']} labelled frames, {scores['accuracy']:.0f}% of the pixels are right. "
        f"The weakest class is {weakest}, with an IoU of {scores['iou'][weakest]:.0f}%."
    )


def verdict(figures: dict[str, Any]) -> list[str]:
    return [*(_drive(figures) if "track" in figures else ()), _scores(figures)]
