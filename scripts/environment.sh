# Sourced from the repository's root: installs ROS 2 and its arguments for pip into .venv, and activates that.
# It needs Python 3.10 to 3.13 and a C++ compiler.
unset PYTHONPATH _ROS_WHEELS_BOOTSTRAP_COMPLETE

[ -d .venv ] || python3 -m venv .venv
. .venv/bin/activate
pip install --quiet -r scripts/ros-requirements.txt "$@"
export AMENT_PREFIX_PATH=$VIRTUAL_ENV CMAKE_PREFIX_PATH=$VIRTUAL_ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST

if ! python -c 'import bond.msg, nav2_msgs.msg, tf2_msgs.msg, vision_msgs.msg' 2>/dev/null; then
  command -v c++ >/dev/null || { echo "A few ROS messages need a C++ compiler: sudo apt install g++ make" >&2; exit 1; }
  command -v cmake >/dev/null || pip install --quiet 'cmake<4'
  # The wheels' CMake files name the Python of the machine that built them.
  sed -i -E 's#"/opt/python/[^"]*"#""#' .venv/share/*/cmake/export_*__rosidl_generator_pyExport.cmake
  LD_LIBRARY_PATH=$VIRTUAL_ENV/lib$(printf ':%s' "$VIRTUAL_ENV"/lib/python3*/site-packages/ros_*.libs) \
    colcon --log-base .venv/log build --build-base .venv/build --merge-install --install-base .venv \
    --paths test/interfaces/*/ --cmake-args -DBUILD_TESTING=OFF -Wno-dev
fi
