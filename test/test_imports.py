"""Imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "adads_ros"
# Each may import only from the lines above its own.
LAYERS = [
    ["errors", "file_marks", "names", "stamps"],
    ["files"],
    ["settings", "model", "yaml_files"],
    ["rig_files"],
    ["settings_files"],
    ["maps"],
    ["geometry"],
    ["decoding", "motion"],
    ["alignment", "trust"],
    ["inference"],
    ["pipeline", "datasets", "extrinsics"],
    ["evaluation", "training"],
    ["report", "demo"],
    ["bags", "ros"],
    ["cli", "__init__"],
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports():
    """(our package, a module that it imports), also from inside functions."""
    for path in SOURCE.rglob("*.py"):
        package = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((package, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((package, f"{node.module}.{alias.name}") for alias in node.names)


def test_a_package_imports_only_from_the_layers_under_it():
    ours = {(package, module.split(".")[1]) for package, module in imports() if module.startswith("adads_ros.")}
    assert ("pipeline", "geometry") in ours
    assert not [(one, other) for one, other in ours if other not in (one, "msg") and LEVELS[other] >= LEVELS[one]]


@pytest.mark.parametrize(
    ("library", "allowed"),
    [("rclpy", {"ros"}), ("rosbags", {"bags"}), ("torch", {"model", "inference", "training", "evaluation"})],
)
def test_a_heavy_library_stays_in_its_packages(library, allowed):
    assert {package for package, module in imports() if module.partition(".")[0] == library} == allowed


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("from adads_ros.cli.main import _parser; _parser('')", {"torch", "cv2", "rosbags", "rclpy"}),
        ("import adads_ros; adads_ros.Upsampler.load(device='cpu')", {"torch", "huggingface_hub", "onnx", "scipy"}),
    ],
    ids=["help", "default model"],
)
def test_what_is_not_needed_is_not_imported(program, unwanted):
    listing = f"{program}; import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())
    assert "adads_ros.errors" in loaded
    assert not unwanted & loaded
