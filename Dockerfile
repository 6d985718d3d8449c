# docker build -t adads_ros .
# docker run --rm --network host adads_ros ros2 launch adads_ros adads.launch.py preset:=orbbec_femto
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/adads_ros

COPY package.xml .
# hadolint ignore=DL3008
RUN apt-get update \
    && rosdep update --rosdistro "${ROS_DISTRO}" \
    && rosdep install -y --from-paths . --ignore-src \
    && rm -rf /var/lib/apt/lists/*

COPY . .
ARG EXTRAS="demo video zones onnx"
# torch without CUDA's gigabytes. For a GPU, pass --build-arg PIP_EXTRA_INDEX_URL=
ARG PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu
RUN /ros_entrypoint.sh make setup EXTRAS="${EXTRAS}" PIP_NO_CACHE_DIR=1

ENTRYPOINT ["/ros_entrypoint.sh", "/opt/adads_ros/scripts/container_entrypoint", "/opt/adads_ros/scripts/activated"]
CMD ["adads", "demo"]
