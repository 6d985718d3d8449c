"""What each preset's driver calls its topics and its colour frame, when it is launched with its own defaults."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from adads_ros.names import without_transport


class Driver(NamedTuple):
    """Topics are below the `camera` namespace. In `frame`, `{name}` is the last part of that namespace."""

    camera: str
    tof: str
    rgb: str = ""
    """Empty for a ToF that has no colour camera."""
    frame: str = "camera_color_optical_frame"


DRIVERS = {
    "adi_adtf3175d": Driver("/cam1", "depth_image"),
    "arducam": Driver("/", "point_cloud"),
    "azure_kinect": Driver("/", "depth/image_raw", "rgb/image_raw", "rgb_camera_link"),
    "gazebo": Driver("/rgbd_camera", "depth_image", "image", "camera_optical_frame"),
    "ifm_o3r": Driver("/ifm3d", "camera_3d/distance", "camera_2d/rgb", "camera_2d_optical_link"),
    "oak_tof": Driver("/oak", "tof/image_raw", "right/image_raw", "{name}_right_camera_optical_frame"),
    "orbbec_femto": Driver("/camera", "depth/image_raw", "color/image_raw", "{name}_color_optical_frame"),
    "pmd_flexx2": Driver("/pmd_royale_ros_camera_node", "depth_image_0"),
    "realsense": Driver("/camera/camera", "depth/image_rect_raw", "color/image_raw", "{name}_color_optical_frame"),
    "realsense_d405": Driver("/camera/camera", "depth/image_rect_raw", "color/image_raw", "{name}_color_optical_frame"),
    "vl53l5cx": Driver("/vl53l5cx", "x29/image"),
}
_NO_DRIVER = Driver("", "tof/image")


def remappings(preset: str, camera: str = "", **given: str) -> dict[str, str]:
    """For the node's inputs. Any of `rgb`, `tof`, `rgb_info` and `tof_info` that is `given` wins over the driver's."""
    driver, found = DRIVERS.get(preset, _NO_DRIVER), {}
    if preset == "realsense_d405" and () < _installed_version("realsense2_camera") < (4, 57, 4):
        driver = driver._replace(rgb="color/image_rect_raw")
    for role, image in (("rgb", driver.rgb), ("tof", driver.tof)):
        below = camera or driver.camera if image or driver is _NO_DRIVER else ""
        topic = found[f"{role}/image"] = given.get(role) or posixpath.join(below, image or f"{role}/image")
        beside = posixpath.join(posixpath.dirname(without_transport(topic)), "camera_info")
        found[f"{role}/camera_info"] = given.get(f"{role}_info") or beside
    return found


def usual_endings(preset: str) -> tuple[str, ...]:
    """Of the names of its driver's images, in whatever namespace a bag has them."""
    driver = DRIVERS.get(preset)
    return tuple(f"/{name}" for name in (driver.rgb, driver.tof) if name) if driver else ()


def colour_frame(preset: str, camera: str = "") -> str:
    driver = DRIVERS.get(preset, _NO_DRIVER)
    return driver.frame.format(name=posixpath.basename((camera or driver.camera).rstrip("/")))


def _installed_version(package: str) -> tuple[int, ...]:
    """Of a package in the sourced workspaces, or () if there is none."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (manifest := Path(prefix, "share", package, "package.xml")).is_file():
            return tuple(map(int, ElementTree.parse(manifest).findtext("version", "0").split(".")))
    return ()
