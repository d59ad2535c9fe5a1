import pytest
import yaml

from terrain_classifier.common.files import share_directory
from terrain_classifier.common.settings import Settings, read_parameters
from terrain_classifier.nav2.check import check_file

FILES = share_directory() / "config/nav2"


def edited(tmp_path, name, node, key, value):
    content = yaml.safe_load((FILES / f"{name}.yaml").read_text())
    section = content[node].get(node, content[node])["ros__parameters"]
    *parents, last = key.split(".")
    for parent in parents:
        section = section[parent]
    section[last] = value
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(content))
    return tmp_path / "params.yaml"


@pytest.mark.parametrize("name", ["with_map", "without_map"])
def test_the_shipped_files_are_clean_and_serve_the_node_too(cli, name):
    assert not check_file(FILES / f"{name}.yaml") and "ready" in cli("check-nav2", FILES / f"{name}.yaml")
    assert Settings().changed(read_parameters(FILES / f"{name}.yaml")).use_map == (name == "with_map")


@pytest.mark.parametrize(
    ("name", "node", "key", "value", "layer"),
    [
        ("with_map", "local_costmap", "plugins", ["obstacle_layer", "terrain_layer"], "obstacle_layer"),
        ("with_map", "local_costmap", "plugins", ["obstacle_layer"], "terrain_layer"),
        ("with_map", "local_costmap", "trinary_costmap", True, "terrain_layer"),
        ("with_map", "local_costmap", "rolling_window", False, "terrain_layer"),
        ("with_map", "local_costmap", "lethal_cost_threshold", 65, "terrain_layer"),
        ("with_map", "local_costmap", "terrain_layer.enabled", False, "terrain_layer"),
        ("with_map", "local_costmap", "terrain_layer.map_topic", "terrain/costmap", "terrain_layer"),
        ("with_map", "local_costmap", "obstacle_layer.combination_method", 0, "obstacle_layer"),
        ("with_map", "global_costmap", "filters", [], "terrain_filter"),
        ("without_map", "global_costmap", "track_unknown_space", True, "terrain_filter"),
        ("with_map", "terrain_classifier", "use_map", False, "static_layer"),
        ("with_map", "terrain_classifier", "global_mask", False, "terrain_filter"),
        ("without_map", "terrain_classifier", "global_size", 30, "terrain_filter"),
        ("with_map", "planner_server", "GridBased.cost_travel_multiplier", 0.0, None),
        ("with_map", "controller_server", "FollowPath.critics", ["GoalCritic"], None),
    ],
)
def test_each_harmful_setting_is_found_alone(tmp_path, name, node, key, value, layer):
    (finding,) = check_file(edited(tmp_path, name, node, key, value))
    assert finding.is_fault and finding.key.endswith(f"{node}: {key}") and (layer is None or layer in finding.layers)


def test_a_users_file_with_a_namespace_wildcards_and_its_own_names(cli, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        """
        /**:
          ros__parameters: {track_unknown_space: true}
        /rover/local_costmap/local_costmap:
          ros__parameters:
            rolling_window: True
            use_maximum: True
            plugins: [lidar, ground]
            lidar.plugin: nav2_costmap_2d::VoxelLayer
            ground: {plugin: nav2_costmap_2d/StaticLayer, map_topic: /rover/terrain/costmap, trinary_costmap: false}
        rover:
          global_costmap:
            global_costmap:
              ros__parameters:
                plugins: [walls, ground]
                walls: {plugin: "nav2_costmap_2d::StaticLayer"}
                ground: {plugin: "nav2_costmap_2d::StaticLayer", map_topic: /rover/terrain/costmap}
        """
    )
    output = cli("check-nav2", tmp_path / "mine.yaml", status=1)
    for text in (
        "Under ground the key has no effect",
        "all terrain becomes unknown",
        "wipes the map",
        "Layers: ground, walls",
        "No filter",
    ):
        assert text in output


def test_another_kind_of_file_is_refused(cli):
    assert "is it Nav2's file" in cli("check-nav2", share_directory() / "config/scenes/flat.yaml", status=1)
