name: test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # torch without CUDA's gigabytes
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  wheels:
    name: Lint and test, with ROS 2 from wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  ros:
    # Here the tests of message_filters, sensor_msgs_py, tf2_msgs and the launch files do not skip.
    name: Test on ${{ matrix.distribution }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy]
    container:
      image: ros:${{ matrix.distribution }}-ros-base
      options: --shm-size=1g
    steps:
      - uses: actions/checkout@v4
      - name: Install the ROS dependencies
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths . --ignore-src
      - run: /ros_entrypoint.sh make test
