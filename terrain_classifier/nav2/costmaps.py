"""The rules for Nav2's two costmaps. docs/nav2.md gives the reason for each."""

from collections.abc import Iterator

from terrain_classifier.common.classes import MAX_COST
from terrain_classifier.common.settings import Settings
from terrain_classifier.nav2.sections import Finding, Robot, Section

COSTMAP, MASK, INFO = "terrain/costmap", "terrain/global_mask", "terrain/filter_info"
LEAST_WINDOW = 6  # m


def _map_topic(costmap: Section, layer: str) -> str:
    return str(costmap.get(f"{layer}.map_topic", "") or costmap.get("map_topic", "map"))


def terrain_layers(costmap: Section) -> list[str]:
    return [layer for layer in costmap.defined("StaticLayer") if _map_topic(costmap, layer).endswith((COSTMAP, MASK))]


def _unnamed(costmap: Section, kind: str, key: str) -> list[str]:
    """Return the first plugin whose topic is known only at launch, and so may be the node's."""
    return [name for name in costmap.defined(kind) if costmap.is_open(f"{name}.{key}")][:1]


def _in_use(
    costmap: Section, name: str, lists: tuple[str, ...], key: str, topic: str, ending: str, robot: Robot
) -> Iterator[Finding]:
    """Check that a plugin is loaded, and that its topic is the node's."""
    if not any(name in costmap.names(key) for key in lists):
        yield costmap.finding(
            lists[0],
            f"{name} is defined but not listed, so the terrain is ignored.",
            f"add {name} to {lists[0]}.",
            name,
        )
    if not costmap.enabled(name):
        yield costmap.finding(f"{name}.enabled", "The terrain is ignored.", "set it to true.", name)
    wanted = f"{robot.namespace}/{ending}"
    if not topic.startswith("/") and not (robot.release >= "kilted" and topic == ending):
        effect = f"No terrain arrives: before Kilted, Nav2 looks for '{topic}' in the costmap's own namespace."
        yield costmap.finding(f"{name}.{key}", effect, f"set it to {wanted}.", name)
    elif topic.startswith("/") and robot.namespace and topic != wanted:
        effect = f"'{topic}' is not the node's topic, so no terrain arrives."
        yield costmap.finding(f"{name}.{key}", effect, f"set it to {wanted}.", name)


def check_layer(costmap: Section, layer: str, robot: Robot) -> Iterator[Finding]:
    """Check a `StaticLayer` that reads the terrain."""
    yield from _in_use(costmap, layer, ("plugins",), "map_topic", _map_topic(costmap, layer), COSTMAP, robot)
    order = [name for name in costmap.names("plugins") if costmap.enabled(name) or name == layer]
    place = order.index(layer) if layer in order else 0
    before, after = order[:place], [name for name in order[place:] if name != layer]
    if not costmap.get("rolling_window", False):
        effect = "A StaticLayer resizes a costmap that does not roll to its own grid, which wipes the map."
        fix = "set it to true in the local costmap; in the global one, replace the layer with a KeepoutFilter."
        yield costmap.finding("rolling_window", effect, fix, layer, *before, *after)
    if costmap.get("trinary_costmap", True):
        misplaced = f" Under {layer} the key has no effect." if f"{layer}.trinary_costmap" in costmap.values else ""
        effect = f"Every terrain cost below lethal becomes free.{misplaced}"
        yield costmap.finding("trinary_costmap", effect, "set it to false, at the costmap's level.", layer)
    if costmap.get("use_maximum", False):
        if costmap.get("track_unknown_space", False):
            effect = "With track_unknown_space, all terrain becomes unknown."
            yield costmap.finding("use_maximum", effect, f"set it to false, and put {layer} first.", layer)
    else:
        if before:
            effect = f"{layer} overwrites the layers before it, so it erases their obstacles."
            yield costmap.finding("plugins", effect, f"put {layer} first.", layer, *before)
        if maps := [name for name in after if costmap.plugin(name) == "StaticLayer"]:
            fix = "remove it, or set use_maximum to true and track_unknown_space to false."
            yield costmap.finding("plugins", "A later StaticLayer overwrites the terrain.", fix, layer, *maps)
    for name in after:
        if costmap.get(f"{name}.combination_method", 1) == 0:
            yield costmap.finding(
                f"{name}.combination_method", f"{name} overwrites the terrain.", "set it to 1.", layer, name
            )
    if costmap.get("lethal_cost_threshold", 100) <= MAX_COST:
        yield costmap.finding(
            "lethal_cost_threshold", "Costly ground becomes lethal, even under the robot.", "set it to 100.", layer
        )
    if 0 <= costmap.get("unknown_cost_value", 255) <= 100:
        yield costmap.finding("unknown_cost_value", "Terrain of that cost is read as unknown.", "set it to 255.", layer)
    if (
        costmap.get("rolling_window", False)
        and min(costmap.get("width", 5.0), costmap.get("height", 5.0)) < LEAST_WINDOW
    ):
        effect = "The window misses most of what the camera sees."
        yield costmap.finding("width, height", effect, f"make them {LEAST_WINDOW} or more.", layer, is_fault=False)


def check_local(costmap: Section, robot: Robot) -> Iterator[Finding]:
    if not (layers := terrain_layers(costmap) or _unnamed(costmap, "StaticLayer", "map_topic")):
        fix = f"put first a StaticLayer with map_topic {robot.namespace}/{COSTMAP}, and set trinary_costmap to false."
        yield costmap.finding("plugins", "No layer reads the terrain.", fix, *costmap.names("plugins"))
    for layer in layers:
        yield from check_layer(costmap, layer, robot)


def check_global(costmap: Section, robot: Robot) -> Iterator[Finding]:
    node = robot.node
    plugins = [name for name in costmap.names("plugins") if costmap.enabled(name)]
    maps = [name for name in plugins if costmap.plugin(name) == "StaticLayer" and name not in terrain_layers(costmap)]
    topics = {name: costmap.get(f"{name}.filter_info_topic", "") for name in costmap.defined("KeepoutFilter")}
    filters = [name for name, topic in topics.items() if topic.endswith(INFO)]
    filters = filters or _unnamed(costmap, "KeepoutFilter", "filter_info_topic")
    for layer in (layer for layer in terrain_layers(costmap) if layer in costmap.names("plugins")):
        # First, and beside the filter, a layer that reads the mask only has the costmap redrawn.
        if not (filters and plugins[:1] == [layer] and _map_topic(costmap, layer).endswith(MASK)):
            yield from check_layer(costmap, layer, robot)
        elif not costmap.get("rolling_window", False):
            effect = "If the map changes its size, as under SLAM, an older mask resizes the costmap and wipes it."
            yield costmap.finding("plugins", effect, f"keep {layer} only with a fixed map.", layer, is_fault=False)
    if not filters:
        fix = f"add a nav2_costmap_2d::KeepoutFilter with filter_info_topic {robot.namespace}/{INFO}."
        yield costmap.finding("filters", "No filter reads the terrain, so the planner ignores it.", fix, *topics)
    for name in filters:
        yield from _in_use(costmap, name, ("filters", "plugins"), "filter_info_topic", topics[name], INFO, robot)
        if name in plugins and (later := [layer for layer in maps if plugins.index(layer) > plugins.index(name)]):
            yield costmap.finding(
                "plugins", "The map overwrites the terrain.", f"move {name} to filters.", name, *later
            )
    if not maps and costmap.get("track_unknown_space", False):
        effect = "Without a map, unseen ground costs more than any seen hazard, so the planner prefers the hazard."
        yield costmap.finding("track_unknown_space", effect, "set it to false.", *filters)

    wanted = f"global_mask: true and use_map: {str(bool(maps)).lower()}"
    if node is None:
        effect = "This file has no terrain_classifier section, so the node's side was not checked."
        yield Finding("terrain_classifier", effect, f"run the node with {wanted}.", is_fault=False)
        return
    if not node.get("global_mask", False):
        yield node.finding(
            "global_mask", "No mask is published, so the planner ignores the terrain.", "set it to true.", *filters
        )
    if node.get("use_map", True) != bool(maps):
        effect = (
            "The mask makes the map's unknown cells known."
            if maps
            else "The mask waits for a map that this costmap lacks."
        )
        yield node.finding("use_map", effect, f"set it to {str(bool(maps)).lower()}.", *filters, *maps)
    side, defaults = max(costmap.get("width", 5.0), costmap.get("height", 5.0)), Settings()
    least = side * max(1, node.get("resolution", defaults.resolution) / (costmap.get("resolution", 0.1) or 0.1))
    if not maps and node.get("global_size", defaults.global_size) < least:
        effect = "Nav2 refreshes only as many cells as the mask has, so part of the costmap keeps old costs."
        yield node.finding("global_size", effect, f"make it {least:g} or more.", *filters)
