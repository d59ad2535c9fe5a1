import json
import subprocess
import sys

from bag_helpers import as_odometry

from terrain_classifier.sources.simulation.drive import write_bag


def test_a_bag_with_odometry_on_a_topic_alone_is_mapped_by_the_node(bench, events, tmp_path):
    write_bag(tmp_path / "bag", [as_odometry("/wheels", *e[1:]) if e[0] == "/tf" else e for e in events])
    listing = [sys.executable, "-m", "terrain_classifier.ros.player", tmp_path / "bag", "--list"]
    settings = json.loads(subprocess.run(listing, capture_output=True, check=True).stdout)
    bench.node(use_sim_time=True, **{name: ",".join(values) for name, values in settings.items() if values})
    bench.process("player", tmp_path / "bag", "--rate=0.5")
    assert bench.out.next("costmap", lambda grid: min(grid.data) < 25).header.frame_id == "odom"
    bench.out.next("underfoot", lambda name: name.data == "paving")
