"""Records what cv_bridge makes of random bytes in each encoding. Run it with a Python that has ROS's cv_bridge.

ROS's wheels lack cv_bridge, so the tests read pixels.npz, which is from Debian's build of cv_bridge 1.16.2.
"""

from pathlib import Path

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

ROWS, COLUMNS = 16, 18
LAYOUTS = ("rgb", "bgr", "rgba", "bgra", "mono", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")

bridge, rng, arrays = CvBridge(), np.random.default_rng(0), {}
for encoding in [*(f"{layout}{bits}" for layout in LAYOUTS for bits in (8, 16)), "yuv422"]:
    kind, channels = bridge.encoding_to_dtype_with_channels(encoding)
    data = rng.integers(256, size=(ROWS, COLUMNS * channels * np.dtype(kind).itemsize), dtype=np.uint8)
    message = Image(height=ROWS, width=COLUMNS, encoding=encoding, step=data.shape[1], data=data.tobytes())
    arrays[f"{encoding} data"], arrays[f"{encoding} rgb"] = data, bridge.imgmsg_to_cv2(message, "rgb8")
np.savez_compressed(Path(__file__).with_name("pixels.npz"), **arrays)
