import os

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_LOCALHOST_ONLY"] = "1"  # Humble's name for it
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 50)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from helpers import CLASSES, default_classifier, save_photo
from skimage import data

from terrain_classifier.cli.main import main
from terrain_classifier.sources.simulation.drive import drive, write_bag
from terrain_classifier.sources.simulation.world import World


@pytest.fixture(scope="session")
def classifier():
    return default_classifier()


@pytest.fixture(scope="session")
def world():
    return World()


@pytest.fixture(scope="session")
def scene(world):
    """A frame of the simulated drive with the path, the grass and the box."""
    return world.render(*world.robot(5.5))[0]


@pytest.fixture(scope="session")
def events(world):
    """Three seconds of the drive: 15 frames."""
    return list(drive(world, CLASSES, rate=5, seconds=3))


@pytest.fixture(scope="session")
def bag(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "drive"
    write_bag(path, events)
    return path


@pytest.fixture(scope="session")
def swatches(tmp_path_factory):
    """A folder per class, of tinted crops of scikit-image's textures, in six groups each."""
    folder, rng = tmp_path_factory.mktemp("swatches"), np.random.default_rng(0)
    for name, texture, tint in (
        ("paving", data.brick, (1, 0.9, 0.8)),
        ("grass", data.grass, (0.6, 1, 0.4)),
        ("scree", data.gravel, (0.9, 0.9, 1)),
    ):
        grey = cv2.resize(texture(), (384, 384))
        for number in range(18):
            crop = grey[number // 3 * 55 :, rng.integers(280) :][:96, :96]
            save_photo(folder / name / f"group{number // 3}_{number}.png", (crop[..., None] * tint).astype(np.uint8))
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run a command. It must end with the given status, and never with a traceback."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
