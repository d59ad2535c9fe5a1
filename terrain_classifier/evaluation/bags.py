"""One model over a bag."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from terrain_classifier.common.diagnostics import Problem
from terrain_classifier.common.progress import progress
from terrain_classifier.common.settings import Settings
from terrain_classifier.errors import InputError
from terrain_classifier.evaluation.drive import Drive
from terrain_classifier.evaluation.export import FOLDER, Export
from terrain_classifier.evaluation.lineup import Lineup
from terrain_classifier.evaluation.maps import Maps, draw_maps
from terrain_classifier.evaluation.recorder import Recorder
from terrain_classifier.evaluation.replay import Labelled, Replay
from terrain_classifier.evaluation.run import Job, Run
from terrain_classifier.evaluation.tile_file import TileFile
from terrain_classifier.pipeline import Pipeline
from terrain_classifier.policy.profile import Profile
from terrain_classifier.sources.bags.bag import Bag
from terrain_classifier.sources.bags.topics import wire
from terrain_classifier.sources.datasets.label_map import LabelMap
from terrain_classifier.sources.frames import frame_name
from terrain_classifier.sources.truth import open_truth, truth_topic


def _profile_figures(name: str, profile: Profile) -> dict[str, Any]:
    ids = {name: profile.names.index(name) for name in profile.on_ground}
    classes = {
        name: {"cost": int(profile.costs[n]), "speed": profile.speeds[n], "gait": profile.gaits[profile.gait_ids[n]]}
        for name, n in ids.items()
    }
    return {"name": name, "classes": classes, "unseen_cost": profile.unseen_cost, "limits": dict(profile.limits)}


def _warnings(pipeline: Pipeline, drive: Drive, maps: Maps) -> Iterator[str]:
    for (problem, sensor), (count, report) in drive.problems.items():
        where = f" ({sensor})" if sensor and len(pipeline.streams) > 1 else ""
        yield f"{problem.value}{where}, {drive.share(count):.0%} of the time: {report.detail}"
    if (megabytes := pipeline.terrain.nbytes / 2**20) > pipeline.settings.map_memory:
        yield f"this map takes {megabytes:.0f} MB, more than map_memory, so the robot would forget part of it"
    if maps.area.resolution > pipeline.settings.resolution:
        yield f"the drive spans so much ground that map.yaml has cells of {maps.area.resolution:g} m"


def _labelled(replay: Replay, drive: Drive) -> Iterator[Labelled]:
    for item in replay:
        if isinstance(item, Labelled):
            yield item
        else:
            drive.add(replay.elapsed, item)


def evaluate_bag(job: Job, settings: Settings, lineup: Lineup, labels: LabelMap, bag: Bag) -> Run:
    wiring = wire(bag, job.topics, settings, other_than=truth_topic(bag, job.truth))
    several, expected = len(wiring.images) > 1, sum(bag.counts[topic] for topic in wiring.images)
    if job.truth and several:
        raise InputError(f"--truth labels one camera; name it with --image: {', '.join(wiring.images)}")
    with lineup.fitted(settings) as fitted:
        replay = Replay(bag, wiring, fitted)
    pipeline, truth = replay.pipeline, open_truth(bag, job.truth, wiring.images[0]) if job.truth else None
    pipeline.terrain.keep_all_in(TileFile())
    export = Export(job.out / FOLDER, bag.fingerprint(wiring.images), job.export, expected) if job.export else None
    recorder, drive = Recorder(pipeline.classes, expected, lineup.classes), Drive(pipeline)

    for item in progress(_labelled(replay, drive), Path(settings.model).name, "frame", expected):
        moment, name = item.moment, frame_name(item.moment.number, item.camera.name * several)
        known = labels.apply(annotation) if truth and (annotation := truth(moment)) else None
        recorder.add(name, moment.time - moment.start, item.rgb, item.result, item.seconds, known, item.camera.name)
        drive.see(name, item)
        if export:
            export.offer(name, item.result, partial(item.camera.decode, item.message))
    if not recorder.frames:
        causes = [report.detail for _, report in drive.problems.values() if report.problem == Problem.BAD_IMAGE]
        raise InputError(f"no image on {', '.join(wiring.images)} could be read: {'; '.join(causes or bag.warnings)}")

    maps, terrain = draw_maps(pipeline), pipeline.terrain
    figures = {
        "topic": ", ".join(wiring.images),
        "range_topics": wiring.depth + wiring.points,
        "seconds": replay.elapsed,
        "unreadable_frames": replay.unreadable,
        "label_changes": 100 * terrain.changes / terrain.revisits if terrain.revisits else None,
        "mapped_area": maps.square_metres,
        "profile": _profile_figures(settings.profile, pipeline.profile),
        **drive.figures(),
    }
    warnings = [*bag.warnings, *_warnings(pipeline, drive, maps)]
    return Run(settings.model, recorder, export, warnings, wiring.notes, drive, maps, figures)
