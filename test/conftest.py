"""Keeps ROS on loopback and parallel workers apart, and offers the node and the reference data as fixtures."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    # /tf, /clock and the drivers' topics have no namespace, so each worker needs a domain of its own.
    os.environ["ROS_DOMAIN_ID"] = str(1 + (int(os.environ["ROS_DOMAIN_ID"]) + int(worker.removeprefix("gw"))) % 100)
    # The workers fill the cores, and idle threads would spin against them. ONNX Runtime follows torch.
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"
pytest.register_assert_rewrite("analytic", "live")


@pytest.fixture(scope="session")
def shared_data():
    """Real frames, bags and calibrations, which are not ours to distribute."""
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return path


@pytest.fixture(scope="session")
def backbone_file():
    from adads_ros.errors import AdadsError
    from adads_ros.model.zones.backbone_file import find_backbone

    try:
        return find_backbone()
    except AdadsError as error:
        pytest.skip(str(error))


@pytest.fixture
def start_node():
    """Starts nodes as `live.LiveNode` does, and stops them after the test."""
    pytest.importorskip("rclpy")
    from live import LiveNode

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(LiveNode(*arguments, **options))
