import math
import tracemalloc

import cv2
import numpy as np
import pytest
import yaml
from helpers import ASPHALT, CLASSES, WATER, Robot, default_classifier, read_labels, report_of

from terrain_classifier.evaluation import maps
from terrain_classifier.evaluation.tile_file import TileFile
from terrain_classifier.sources.simulation.drive import IMAGE_TOPIC, drive, write_bag
from terrain_classifier.sources.simulation.scene import read_scene
from terrain_classifier.sources.simulation.world import World


def north_east(metres, store=None):
    """Drive over asphalt that a stream 0.5 m wide crosses at x = 20."""
    robot = Robot()
    if store is not None:
        robot.terrain.keep_all_in(store)
    robot.pose = 0, 0, math.pi / 4
    for stretch, speed in ((35, 2), (metres - 35, 10)):
        robot.drive(lambda x, y: np.where(abs(x - 20) < 0.25, WATER, ASPHALT), stretch / speed, speed=speed)
    return robot


def test_strips_from_a_file_make_the_map_that_memory_holds(monkeypatch):
    monkeypatch.setattr(maps, "STRIP_CELLS", 20_000)
    whole, drawn = north_east(80).whole_map(), maps.draw_maps(north_east(80, TileFile()).pipeline)
    assert len(drawn.area.strips(maps.STRIP_CELLS)) > 10 and drawn.area.origin == whole.origin
    costs = cv2.imdecode(np.frombuffer(drawn.picture, np.uint8), cv2.IMREAD_UNCHANGED)[::-1]
    assert np.array_equal(costs.view(np.int8), whole.values) and whole.at(20, 20) > 90
    assert drawn.square_metres == pytest.approx(np.count_nonzero(costs != 255) / 100)


def test_a_long_drive_takes_no_more_memory_and_its_overview_keeps_a_thin_hazard():
    peaks = []
    default_classifier()  # loaded before anything is measured
    for metres in (200, 600):
        tracemalloc.start()
        robot = north_east(metres, TileFile())
        tracemalloc.reset_peak()  # of the outputs that the helper collects
        drawn = maps.draw_maps(robot.pipeline)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2e6  # the longer has 8 MB more in tiles, and 16 MB more in its grid
    overview = drawn.overview
    is_water = overview.labels == WATER
    assert overview.costs.resolution >= 1 and overview.costs.at(20, 20) > 90 and overview.costs.at(300, 300) < 5
    assert is_water[overview.costs.values > 90].all() and np.isnan(overview.heights).all()


def test_the_map_of_a_bag_keeps_what_the_robot_would_forget(cli, tmp_path):
    write_bag(tmp_path / "long", drive(World(read_scene("flat", speed=8)), CLASSES, rate=4, seconds=5))
    cli("evaluate", tmp_path / "long", "--out", tmp_path / "all")
    cli("evaluate", tmp_path / "long", "--out", tmp_path / "capped", "--set", "map_memory=0")
    assert "the robot would forget" in report_of(tmp_path / "capped")[0]["warnings"][-1]
    assert np.array_equal(*(read_labels(tmp_path / name / "map.png") for name in ("all", "capped")))
    assert yaml.safe_load((tmp_path / "capped/map.yaml").read_text())["origin"][0] < 1


def test_where_nothing_was_mapped_the_map_is_one_unseen_cell(cli, events, tmp_path):
    write_bag(tmp_path / "bare", [event for event in events if event[0] == IMAGE_TOPIC])
    assert "There is no map to judge" in cli("evaluate", tmp_path / "bare", "--out", tmp_path)
    assert read_labels(tmp_path / "map.png").tolist() == [[255]]
