import pytest

pytest.importorskip("rclpy")

from ros_helpers import Bench


@pytest.fixture
def bench(scene):
    bench = Bench(scene)
    yield bench
    bench.close()
