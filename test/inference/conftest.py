import pytest

from adads_ros import Upsampler


@pytest.fixture(scope="session")
def reference():
    """The shipped weights in float32 torch."""
    return Upsampler.load(device="cpu", backend="torch")
