#!/usr/bin/env bash
# Runs the CUDA tests, and times each model, the paper's at full size, at 640x480.
# usage: scripts/check_gpu.sh [WHEELS]
# WHEELS is a folder from `make gpu-wheels`, for a machine that has torch but no network.
set -euo pipefail
cd "$(dirname "$0")/.."

export PYTHONPATH=$PWD:$PWD/test/support${PYTHONPATH:+:$PYTHONPATH}
if (($#)); then
  python -m pip install --quiet --no-index --no-deps --upgrade --target build/gpu-packages "$1"/*.whl
  PYTHONPATH=$PYTHONPATH:$PWD/build/gpu-packages
fi
python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch finds no CUDA device")'

status=0
python -m pytest -q test/inference/test_cuda.py || status=1
python -m adads_ros.cli bench --size 640x480 -p device:=cuda || status=1
python -m adads_ros.cli bench --size 640x480 --tof-size 8x8 -p device:=cuda || status=1
python test/manual/paper_cost.py time || status=1
exit $status
