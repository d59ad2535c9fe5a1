"""Checks on public data, which run when TERRAIN_DATA names its folder."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from helpers import report_of

from terrain_classifier.geometry.camera import Calibration, Camera
from terrain_classifier.geometry.ground import Plane
from terrain_classifier.geometry.projection import GROUND, GroundProjector
from terrain_classifier.geometry.rig import Viewpoint

DATA = Path(os.environ.get("TERRAIN_DATA", ""))
pytestmark = pytest.mark.skipif("TERRAIN_DATA" not in os.environ, reason="TERRAIN_DATA is not set")


@pytest.mark.parametrize(("model", "floor"), [("cnn_forest", 75), ("dca_svm", 50)])
def test_road_surfaces(cli, tmp_path, model, floor):
    cli(
        "evaluate",
        DATA / "rtk/val",
        "--labels",
        "rtk_surfaces",
        "--model",
        model,
        "--out",
        tmp_path,
        "--at-least",
        floor,
    )
    assert report_of(tmp_path)[0]["scores"]["unknown"] < 10


@pytest.mark.parametrize("robot", ["marv", "tradr"])
@pytest.mark.parametrize(("name", "side"), [("camera_front", 1), ("camera_rear", -1)])
def test_real_calibrations_project_as_opencv_does(robot, name, side):
    lens, poses = (
        yaml.safe_load((DATA / f"monoforce/{robot}/{f}.yaml").read_text()) for f in (name, "transformations")
    )
    k, d = lens["camera_matrix"]["data"], lens["distortion_coefficients"]["data"]
    pose, footprint = (
        np.array(poses[f"T_base_link__{f}"]["data"], float).reshape(4, 4) for f in (name, "base_footprint")
    )
    size = lens["image_width"], lens["image_height"]
    camera = Camera(Calibration(*size, tuple(k), tuple(d), lens["distortion_model"]), *size)
    view = Viewpoint(pose, np.eye(4), Plane(footprint[:3, 3], np.zeros(2)))
    seen = GroundProjector(np.full((25, 40), GROUND, np.uint8), camera, view, 0.1, 5).sightings()

    ground = np.column_stack([(seen.x + 0.5) / 10, (seen.y + 0.5) / 10, np.full(len(seen.x), footprint[2, 3])])
    optical = (ground - pose[:3, 3]) @ np.linalg.inv(pose[:3, :3]).T
    pixels = cv2.projectPoints(optical, np.zeros(3), np.zeros(3), np.reshape(k, (3, 3)), np.array(d))[0][:, 0]
    column, row = np.floor((pixels + 0.5) / size * (40, 25)).T
    assert len(ground) > 250 and (side * ground[:, 0] > 0.5).all()
    assert np.mean(seen.patch == 40 * row + column) > 0.99
