"""The node on nothing but ROS and requirements-robot.txt, in the environment that scripts/test makes of that file."""

import subprocess
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest
from helpers import PAVING
from ros_helpers import WEBCAM

ROOT = Path(__file__).parents[2]
ENVIRONMENT = ROOT / ".venv-robot"


def is_of_ros(name):
    return name.startswith("ros-") or name.endswith("_msgs") or name == "bond"


@pytest.fixture
def python(tmp_path, monkeypatch):
    """The robot's Python. ROS and this package reach it by PYTHONPATH, as they do in a sourced workspace."""
    assert ENVIRONMENT.is_dir(), "scripts/test makes this environment"
    for module, owners in metadata.packages_distributions().items():
        if module.isidentifier() and any(map(is_of_ros, owners)):
            (tmp_path / module).symlink_to(Path(sysconfig.get_path("purelib"), module))
    (tmp_path / "terrain_classifier").symlink_to(ROOT / "terrain_classifier")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return ENVIRONMENT / "bin/python"


@pytest.mark.parametrize(("model", "encoding"), [("cnn_forest", "jpeg"), ("dca_svm", "rgb8")])
def test_the_node_labels_and_maps(bench, python, model, encoding):
    bench.process(python=python, model=model, **WEBCAM)
    bench.start_camera(encoding=encoding)
    assert PAVING in bench.out.next("labels").data
    bench.out.next("costmap", lambda grid: min(grid.data) < 25)


@pytest.mark.parametrize("module", ["terrain_classifier", "terrain_classifier.ros.player"])
def test_what_needs_more_says_what_to_install(python, module):
    done = subprocess.run([python, "-m", module, "--help"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install -r requirements.txt" in done.stderr and "Traceback" not in done.stderr


def test_the_environment_takes_under_450_mb():
    size = sum(file.lstat().st_size for file in ENVIRONMENT.rglob("*"))
    assert 100 * 10**6 < size < 450 * 10**6
