"""A robot's cost, gait and speed for each class of a model."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.classes import MAX_COST, UNKNOWN_NAME, Handling, Name, TerrainClass
from terrain_classifier.common.files import Document, locate, read_yaml, share_directory, validate
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import SettingsError

HAZARD = 90  # the cost from which ground is a hazard, unless no class of a profile costs as much


class Limits(Document):
    """What a robot can climb. The defaults suit a small wheeled one."""

    step: float = Field(0.06, ge=0.03, le=2)  # m up
    drop: float = Field(0.06, ge=0.03, le=2)  # m down
    slope: float = Field(15, ge=3, le=50)  # degrees
    roughness: float = Field(0.05, ge=0.01, le=0.25)  # m, of bumps from crest to trough
    height: float = Field(2, ge=0.1, le=10)  # m; the robot passes under what is higher
    lethal: bool = True  # whether a lasting step or drop past these is an obstacle, or only very costly


class ProfileFile(Document):
    gaits: tuple[Name, ...] = Field(min_length=1)  # the safest first
    unseen_cost: int = Field(ge=0, le=MAX_COST)
    limits: Limits = Limits()
    classes: dict[Name, Handling]


def read_profile(name: str, classes: Sequence[TerrainClass]) -> ProfileFile:
    """Read a profile, and refuse it unless it fits the classes."""
    path = locate(name, "config/profiles", ".yaml")
    profile = validate(ProfileFile, read_yaml(path), path)
    names = [entry.name for entry in classes]
    missing = [c.name for c in classes if c.role != "sky" and not c.handling and c.name not in profile.classes]
    # The shipped profiles serve any model that has some of their classes. In a user's own, a spare name is a slip.
    spare = [] if share_directory() in path.parents else [name for name in profile.classes if name not in names]
    if missing or spare:
        faults = [f"{what} {', '.join(which)}" for what, which in (("lacks", missing), ("also has", spare)) if which]
        raise SettingsError(f"{path} does not fit the model's classes ({', '.join(names)}): it {' and '.join(faults)}")
    for owner, handling in profile.classes.items():
        if handling.gait not in (None, *profile.gaits):
            raise SettingsError(
                f"{path}: the gait '{handling.gait}' of {owner} is not one of {', '.join(profile.gaits)}"
            )
    return profile


class Profile:
    """Arrays by class id, with one more entry at the end for unknown ground."""

    def __init__(self, file: ProfileFile, classes: Sequence[TerrainClass], settings: Settings) -> None:
        self.gaits, self.limits = file.gaits, file.limits
        self.names = [*(entry.name for entry in classes), UNKNOWN_NAME]
        self.unknown = len(classes)
        self.described = np.array([entry.described for entry in classes])
        self.on_ground = [entry.name for entry in classes if entry.role != "sky"]
        if unknown_names := {*settings.costs.keys() - {UNKNOWN_NAME}, *settings.speeds} - {*self.on_ground}:
            raise SettingsError(
                f"no cost or speed can be set for {', '.join(sorted(unknown_names))}: "
                f"the classes are {', '.join(self.on_ground)}"
            )

        unseen = Handling(cost=file.unseen_cost, speed=100)
        entries = {c.name: file.classes.get(c.name) or c.handling or unseen for c in classes} | {UNKNOWN_NAME: unseen}
        self.costs = np.array([settings.costs.get(name, h.cost) for name, h in entries.items()], np.float32)
        self.speeds = np.array([settings.speeds.get(name, h.speed) for name, h in entries.items()], float)
        self.speeds[self.unknown] = self.speeds.min()
        # A class from a model may name a gait that this robot lacks, and then gets the safest.
        self.gait_ids = np.array([self.gaits.index(h.gait) if h.gait in self.gaits else 0 for h in entries.values()])
        self.lethal = np.array([h.lethal for h in entries.values()])[:-1] & ~self.described
        self.through = np.array([h.through for h in entries.values()])[:-1] * ~self.described
        self.unseen_cost = int(self.costs[self.unknown])
        self.hazard_cost = max(min(HAZARD, int(self.costs.max())), self.unseen_cost + 1)
        # By label, so with 256 entries.
        self.is_sky = np.isin(np.arange(256), [n for n, entry in enumerate(classes) if entry.role == "sky"])
        self.is_cheap = np.isin(np.arange(256), np.flatnonzero(self.costs < self.unseen_cost))
        self.packed_costs: WeakKeyDictionary[object, tuple[Array, Array]] = WeakKeyDictionary()  # tiles never change
