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
# For a GPU, add `torch`.
ARG EXTRAS="demo video"
RUN /ros_entrypoint.sh make setup EXTRAS="${EXTRAS}" PIP_NO_CACHE_DIR=1

ENTRYPOINT ["/ros_entrypoint.sh", "/opt/adads_ros/scripts/container_entrypoint", "/opt/adads_ros/scripts/activated"]
CMD ["adads", "demo"]
