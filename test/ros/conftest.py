"""These tests need ROS 2, and fail without it. scripts/test installs it; `--ignore test/ros` leaves them out."""

import pytest
from ros_helpers import Bench


@pytest.fixture(scope="session")
def scenery(world):
    """What a robot sees from some way along the middle of the path."""
    views = [world.render(-10 + 0.15 * step, -0.2, 0)[0] for step in range(7)]
    return lambda x: views[round(x / 0.15) % len(views)]


@pytest.fixture
def bench(scene, scenery):
    bench = Bench(scene, scenery)
    yield bench
    bench.close()
