from pathlib import Path

from setuptools import find_packages, setup

NAME = "terrain_classifier"
HERE = Path(__file__).resolve().parent  # colcon may run a link to this file
REQUIREMENTS = "".join((HERE / name).read_text() for name in ("requirements-robot.txt", "requirements.txt"))
SHARED = [path for folder in ("config", "launch", "models") for path in sorted(Path(folder).rglob("*"))]

setup(
    name=NAME,
    version="0.1.0",
    description="Real-time terrain classification and costmaps for ROS 2, from one colour camera on the CPU",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed"], f"{NAME}.evaluation": ["templates/*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{path.parent}", [str(path)]) for path in SHARED if path.is_file() and path.suffix != ".pyc"),
        # Where `ros2 launch` and `ros2 run` look. These start whichever Python is active, and not colcon's own.
        (f"lib/{NAME}", ["scripts/node", "scripts/play_bag", "scripts/simulator"]),
    ],
    entry_points={"console_scripts": [f"terrain-classifier = {NAME}.cli.main:main"]},
    install_requires=[line for line in REQUIREMENTS.splitlines() if not line.startswith(("#", "-r"))],
    extras_require={
        "train": ["torch>=2.6", "transformers>=4.53", "safetensors", "huggingface_hub"],
        "describe": ["tokenizers", "huggingface_hub"],
        "test": ["hypothesis", "pytest"],
    },
    zip_safe=False,
)
