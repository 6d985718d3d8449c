# `make demo` and `make test` do the set-up they need. To use your own ROS 2, source it first.

PYTHON ?= python3
# `make demo` by itself leaves out the extras that bring torch.
EXTRAS ?= demo video eval $(if $(filter-out demo,$(MAKECMDGOALS)),train paper onnx dev)
INSTALLED := $(shell cat .venv/.ready 2>/dev/null)
# Which ROS 2 to take from PyPI where none is sourced: jazzy or kilted.
ROS_WHEELS ?= jazzy

# Beside a sourced ROS the environment must see its Python packages.
VENV_OPTIONS := $(if $(ROS_DISTRO),--system-site-packages)
RUN := scripts/activated
# A process for each core, of up to 2 GB. A file stays in one process, which then builds its fixtures once.
WORKERS ?= logical
PYTEST := $(RUN) python -m pytest -n $(WORKERS) --maxprocesses 4 --dist loadfile

.PHONY: demo test coverage lint soak overhead graphs gpu gpu-wheels setup more-extras

demo: setup
	$(RUN) adads demo

test: setup
	$(PYTEST) $(PYTEST_ARGS)

coverage: setup
	$(PYTEST) --cov $(PYTEST_ARGS)

lint: setup
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

soak: setup
	PYTHONPATH=test/support:$$PYTHONPATH $(RUN) python test/manual/soak.py $(SOAK_ARGS)

overhead: setup
	PYTHONPATH=test/support:$$PYTHONPATH $(RUN) python test/manual/overhead.py

# After any change to what `compact` or `zones` computes.
graphs: setup
	$(RUN) python -m adads_ros.inference.export

gpu: setup
	$(RUN) scripts/check_gpu.sh

# For scripts/check_gpu.sh and scripts/train_gpu.sh on a machine that has torch but no network.
GPU_PYTHON ?= 3.12
DOWNLOAD = $(RUN) pip download --only-binary :all: --python-version $(GPU_PYTHON) --dest build/wheels
gpu-wheels: setup
	$(DOWNLOAD) pydantic importlib_metadata
	$(DOWNLOAD) --no-deps diffusers onnxruntime

setup: .venv/.ready

# This file lists the extras that are installed.
.venv/.ready: $(if $(filter-out $(INSTALLED),$(EXTRAS)),more-extras)
.venv/.ready: setup.cfg package.xml CMakeLists.txt msg/FrameStatus.msg scripts/setup_venv.py | .venv/bin/pip
	.venv/bin/python scripts/setup_venv.py $(ROS_WHEELS) $(sort $(INSTALLED) $(EXTRAS))
	-$(RUN) adads fetch
	echo $(sort $(INSTALLED) $(EXTRAS)) > $@

.venv/bin/pip:
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	.venv/bin/python -m pip install --upgrade 'pip>=23.1'
	touch .venv/COLCON_IGNORE
