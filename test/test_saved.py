"""Files that were saved with commit a0355df, against the results that it gave for them."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSES, Robot, everywhere

from terrain_classifier import Classifier
from terrain_classifier.common.settings import Settings, read_parameters

SAVED = Path(__file__).parent / "saved/a0355df"
RESULTS = json.loads((SAVED / "results.json").read_text())


@pytest.mark.parametrize("name", ["cnn_forest", "dca_svm"])
def test_a_model_gives_the_same_probabilities(name):
    expected = np.load(SAVED / "probabilities.npz")[name]
    result = Classifier.load(SAVED / name).classify(np.load(SAVED.parent / "labels.npz")["rgb"])
    # Other versions of the libraries round otherwise, which can tip a patch over a split of a tree.
    assert np.mean(result.probabilities.argmax(axis=2) == expected.argmax(axis=2)) > 0.99
    assert np.abs(result.probabilities - expected).sum(axis=2).mean() < 0.01


def test_a_parameter_file_gives_the_same_settings():
    settings = Settings().changed(read_parameters(SAVED / "params.yaml")).model_dump()
    assert {name: settings[name] for name in RESULTS["settings"]} == RESULTS["settings"]


@pytest.mark.parametrize("ground", RESULTS["drives"])
def test_a_profile_and_a_parameter_file_give_the_same_cost_gait_and_speed(ground, monkeypatch):
    monkeypatch.chdir(SAVED)
    robot = Robot(**read_parameters(SAVED / "params.yaml"))
    advice = robot.drive(everywhere(CLASSES.index(ground)), 8)[-1].advice
    found = {"cost": robot.cost(10), "underfoot": advice.underfoot, "gait": advice.gait, "speed": advice.speed}
    assert found == RESULTS["drives"][ground]
