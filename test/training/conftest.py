import pytest
import torch

accelerate = pytest.importorskip("accelerate", reason="the train extra is not installed")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Sums depend on the number of threads, and these tests compare runs bit for bit."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """Accelerate allows one precision in a process."""
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    yield
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
