from terrain_classifier.sensors.messages import ODOMETRY
from terrain_classifier.sources.plain import build, header


def as_odometry(topic, time, message):
    """Return the event of an odometry topic, for one of /tf."""
    link = message.transforms[0].transform
    pose = {"position": vars(link.translation), "orientation": vars(link.rotation)}
    return topic, time, build(ODOMETRY, header("odom", time) | {"child_frame_id": "base_link", "pose": {"pose": pose}})
