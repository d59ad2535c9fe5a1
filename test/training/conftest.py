import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def colour_teacher(monkeypatch):
    """Stands in for the transformer: a token is a fixed random function of its colour, brightness aside."""
    rng = np.random.default_rng(0)
    matrix = rng.normal(0, 12, (3, 160))

    def of_colour(_, frame):
        colours = frame.rgb[4::8, 4::8] + 1.0
        features = np.sin(colours / colours.mean(axis=2, keepdims=True) @ matrix)
        return (features + rng.normal(0, 0.5, features.shape)).astype(np.float16)

    monkeypatch.setattr("terrain_classifier.training.network.tokens.frame_tokens", of_colour)
