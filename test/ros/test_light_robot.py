"""The node on nothing but ROS and requirements-robot.txt."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from helpers import PAVING
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ros_helpers import WEBCAM

ROBOT = (Path(__file__).parents[2] / "requirements-robot.txt").read_text().splitlines()


def with_dependencies(lines):
    """Return the distributions that pip would install for these requirements."""
    found, waiting = {}, [line for line in lines if not line.startswith("#")]
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in found and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            found[name] = metadata.distribution(name)
            waiting += found[name].requires or []
    return found


@pytest.fixture
def light(tmp_path, monkeypatch):
    """Python processes that start from now on can import no other installed library."""
    allowed = {*with_dependencies(ROBOT), "terrain-classifier"}
    hidden = [
        module
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier()
        and module not in sys.stdlib_module_names
        and not any(canonicalize_name(owner) in allowed or is_of_ros(owner) for owner in owners)
    ]
    assert {"scipy", "sklearn", "skimage", "matplotlib", "rosbags", "click", "av"} <= set(hidden)
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({hidden}))\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def is_of_ros(name):
    return name.startswith(("ros-", "ros_", "rosidl", "rcl", "rmw", "rcutils")) or name.endswith(
        ("_msgs", "_srvs", "_interfaces")
    )


@pytest.mark.parametrize(("model", "encoding"), [("cnn_forest", "jpeg"), ("dca_svm", "rgb8")])
def test_the_node_labels_and_maps(bench, light, model, encoding):
    bench.process(model=model, **WEBCAM)
    bench.start_camera(encoding=encoding)
    assert PAVING in bench.out.next("labels").data
    bench.out.next("costmap", lambda grid: min(grid.data) < 25)


@pytest.mark.parametrize("module", ["terrain_classifier", "terrain_classifier.ros.player"])
def test_what_needs_more_says_what_to_install(light, module):
    done = subprocess.run([sys.executable, "-m", module, "--help"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install -r requirements.txt" in done.stderr and "Traceback" not in done.stderr


def test_its_libraries_take_under_450_mb():
    files = [file.locate() for found in with_dependencies(ROBOT).values() for file in found.files]
    assert 100 * 10**6 < sum(file.stat().st_size for file in files if file.exists()) < 450 * 10**6
