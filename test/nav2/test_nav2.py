import pytest
import yaml

from terrain_classifier.common.files import share_directory
from terrain_classifier.common.settings import Settings, read_parameters
from terrain_classifier.nav2.check import check_file

FILES = share_directory() / "config/nav2"


@pytest.fixture(autouse=True)
def no_release(monkeypatch):
    monkeypatch.delenv("ROS_DISTRO", raising=False)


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


def findings_after(tmp_path, *changes, name="with_map"):
    """Return the faults and the notes, by their keys, of a shipped file in which texts are replaced."""
    text = (FILES / f"{name}.yaml").read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "params.yaml").write_text(text)
    found = check_file(tmp_path / "params.yaml")
    return [[f.key.rpartition(": ")[2] for f in found if f.is_fault == is_fault] for is_fault in (True, False)]


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("/terrain/costmap", "$(var namespace)/terrain/costmap", "terrain_layer.map_topic"),
        ("/terrain/costmap", "$(var topic)", "terrain_layer.map_topic"),
        ("/terrain/filter_info", "<robot_namespace>/terrain/filter_info", "terrain_filter.filter_info_topic"),
        ("/terrain/filter_info", "$(env INFO)", "terrain_filter.filter_info_topic"),
        ("global_mask: true", "global_mask: $(var terrain)", "global_mask"),
        ("rolling_window: true", "rolling_window: $(var rolling)", "rolling_window"),
    ],
)
def test_a_substitution_is_no_fault_and_hides_none(tmp_path, old, new, key):
    assert findings_after(tmp_path, old, new) == [[], [key]]
    assert findings_after(tmp_path, old, new, "trinary_costmap: false", "trinary_costmap: true")[0] == [
        "trinary_costmap"
    ]


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        ("local_costmap:\n", "local_costmap"),
        ("costmaps:\n  local_costmap:\n", "costmaps/local_costmap"),
        ("/controller_server/local_costmap/local_costmap:\n", "controller_server/local_costmap/local_costmap"),
        ("/local_costmap/local_costmap:\n", None),
        ("/**/local_costmap:\n", None),
    ],
)
def test_a_costmap_under_a_name_that_nav2_ignores(tmp_path, new, fault):
    assert findings_after(tmp_path, "local_costmap:\n  local_costmap:\n", new) == [[fault] * bool(fault), []]


def test_a_section_that_is_pasted_in_twice(tmp_path):
    again = "bt_navigator:\n  ros__parameters: {}\nbt_navigator:"
    assert findings_after(tmp_path, "bt_navigator:", again)[0] == ["bt_navigator"]


@pytest.mark.parametrize(
    ("old", "new", "faults"),
    [
        ("width: 12", 'width: "12"', ["width"]),
        ("width: 12", "width: 12.0", ["width"]),
        ("trinary_costmap: false", "trinary_costmap: 'False'", ["trinary_costmap"]),
        ("model_dt: 0.05", "model_dt: 5e-2", []),
        ("global_mask: true", 'global_mask: "true"', []),  # our node takes it
    ],
)
def test_values_of_the_wrong_type(tmp_path, old, new, faults):
    assert findings_after(tmp_path, old, new) == [faults, []]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_wrapped_controller_is_checked(tmp_path, is_nested):
    inner = {"plugin": "nav2_mppi_controller::MPPIController", "critics": ["GoalCritic"]}
    wrapped = {"primary_controller": inner} if is_nested else inner | {"primary_controller": inner["plugin"]}
    shim = wrapped | {"plugin": "nav2_rotation_shim_controller::RotationShimController"}
    (finding,) = check_file(edited(tmp_path, "with_map", "controller_server", "FollowPath", shim))
    assert finding.is_fault and finding.key.endswith("critics")


@pytest.mark.parametrize(("release", "faults"), [("jazzy", ["terrain_layer.map_topic"]), ("kilted", [])])
def test_a_relative_topic_is_right_from_kilted_on(tmp_path, monkeypatch, release, faults):
    monkeypatch.setenv("ROS_DISTRO", release)
    assert findings_after(tmp_path, "/terrain/costmap", "terrain/costmap")[0] == faults
    assert findings_after(tmp_path, "topic: speed_limit", "topic: terrain/speed_limit")[0] == ["speed_limit_topic"]


@pytest.mark.parametrize(
    ("old", "new", "is_fault"),
    [
        ("vx_max: 0.8", "vx_max: 0.05", True),
        ("speed_limit: true", "speed_limit: true\n    speeds: {water: 1}", True),
    ],
)
def test_a_progress_checker_that_the_lowest_speed_would_trip(tmp_path, old, new, is_fault):
    assert findings_after(tmp_path, old, new)[not is_fault] == ["progress_checker.movement_time_allowance"]
    assert findings_after(tmp_path, old, new, "speed_limit: true", "speed_limit: false") == [[], []]


@pytest.mark.parametrize("name", ["with_map", "without_map"])
def test_humbles_files_differ_only_in_the_planners_name_and_each_release_needs_its_own(monkeypatch, name):
    own = {"jazzy": FILES / f"{name}.yaml", "humble": FILES / f"humble/{name}.yaml"}
    texts = [path.read_text().partition("\n")[2] for path in own.values()]
    assert texts[0].replace("planner::", "planner/") == texts[1]
    for release in own:
        monkeypatch.setenv("ROS_DISTRO", release)
        assert [len(check_file(path)) for path in own.values()] == [release != other for other in own]


def test_mppi_alone_may_turn_too_slowly_for_the_progress_checker(tmp_path):
    bare = "nav2_rotation_shim_controller::RotationShimController", "nav2_mppi_controller::MPPIController"
    assert findings_after(tmp_path, "wz_max: 1.5", "wz_max: 0.5") == [[], []]
    assert findings_after(tmp_path, "wz_max: 1.5", "wz_max: 0.5", *bare)[1] == [
        "progress_checker.movement_time_allowance"
    ]


def test_navfn_and_a_refreshing_layer_on_a_map_get_a_note(tmp_path):
    navfn = "nav2_theta_star_planner::ThetaStarPlanner", "nav2_navfn_planner::NavfnPlanner"
    assert findings_after(tmp_path, *navfn) == [[], ["GridBased.plugin"]]
    refresh = "# terrain_refresh:", "terrain_refresh:", "[static_layer", "[terrain_refresh, static_layer"
    assert findings_after(tmp_path, *refresh) == [[], ["plugins"]]
