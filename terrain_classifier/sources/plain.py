"""Making messages for `rosbags` from plain values, with zeros for the fields that are left out."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from terrain_classifier.geometry.transforms import Transform
from terrain_classifier.sources.bags.bag import typestore


def _value(description: Any, given: Any, ros1: bool) -> Any:
    node, detail = description
    if node == Nodetype.NAME:
        return build(detail, given or {}, ros1)
    if node == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    item, length = detail
    if item[0] == Nodetype.NAME:
        return [_value(item, entry, ros1) for entry in given or []]
    return np.zeros(length, item[1][0]) if given is None else np.asarray(given, item[1][0])


def build(kind: str, fields: dict[str, Any], ros1: bool = False) -> Any:
    """Return a message of a type, from nested dictionaries with ROS 2's field names."""
    store = typestore(ros1)
    return store.types[kind](
        *(_value(field, fields.get(name.lower()), ros1) for name, field in store.fielddefs[kind][1])
    )


def header(frame: str, stamp: float) -> dict[str, Any]:
    sec, microseconds = divmod(round(stamp * 1e6), 10**6)
    return {"header": {"frame_id": frame, "stamp": {"sec": sec, "nanosec": 1000 * microseconds}}}


def transform_fields(transform: Transform) -> dict[str, Any]:
    pose = {
        "translation": dict(zip("xyz", transform.translation, strict=True)),
        "rotation": dict(zip("xyzw", transform.rotation, strict=True)),
    }
    return header(transform.parent, transform.stamp) | {"child_frame_id": transform.child, "transform": pose}
