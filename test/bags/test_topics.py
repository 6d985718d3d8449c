import numpy as np
import pytest
from recordings import RGB, RGB_INFO, SMALL, TOF, TOF_INFO, compressed, image, info, write

from adads_ros.bags.reader import open_bag
from adads_ros.bags.topics import Choices, Finder
from adads_ros.errors import AdadsError
from adads_ros.settings import Settings

COLOUR, DEPTH = np.zeros((96, 128, 3), np.uint8), np.ones((24, 32), np.uint16)
CAMERA = {
    RGB: image(1, "colour", COLOUR),
    TOF: image(1, "tof", DEPTH),
    RGB_INFO: info("colour", SMALL.colour),
    TOF_INFO: info("tof", SMALL.tof),
}
USUAL = [RGB, TOF, RGB_INFO, TOF_INFO]


@pytest.fixture
def find(tmp_path):
    def run(topics, changes=None, **choices):
        rows = [(name, 1, message) for name, message in topics.items() if message is not None]
        with open_bag(write(tmp_path / str(len(list(tmp_path.iterdir()))), rows)) as bag:
            return list(Finder(bag).inputs(Choices(**choices), Settings().updated(changes or {})).values())

    return run


def test_infrared_grey_compressed_copies_and_our_own_outputs_are_no_ambiguity(find):
    others = {
        "/camera/ir/image_raw": image(1, "tof", DEPTH),
        "/camera/ir/camera_info": info("tof", SMALL.tof),
        "/camera/conf_image": image(1, "tof", DEPTH),
        "/camera/left/image_raw": image(1, "left", COLOUR[..., 0].copy()),
        f"{RGB}/compressed": compressed(1, "colour", COLOUR, "rgb8; png compressed bgr8"),
        f"{TOF}/compressedDepth": compressed(1, "tof", DEPTH, "16UC1; compressedDepth", bytes(12)),
        "/adads/depth/image": image(1, "colour", DEPTH),
        "/adads/depth/preview": image(1, "colour", COLOUR),
        "/adads/depth/camera_info": info("colour", SMALL.colour),
    }
    assert find(CAMERA | others) == USUAL
    assert find(CAMERA | others, {"tof.confidence": "at_least"}) == [*USUAL, "/camera/conf_image"]


def test_compressed_topics_are_told_apart_by_their_content(find):
    topics = {f"{RGB}/compressed": compressed(1, "colour", COLOUR, "png"), RGB: None}
    topics |= {f"{TOF}/compressed": compressed(1, "tof", DEPTH, "png"), TOF: None}
    assert find(CAMERA | topics) == [f"{RGB}/compressed", f"{TOF}/compressed", RGB_INFO, TOF_INFO]


def test_two_depth_topics_are_listed_with_the_flag_that_chooses(find):
    topics = CAMERA | {"/rear/depth": image(1, "rear", DEPTH)}
    with pytest.raises(AdadsError, match=rf"--tof: {TOF} \(32x24 16UC1, 1 message\), /rear/depth"):
        find(topics)
    assert find(topics, tof=TOF[1:]) == USUAL


def test_flat_names_are_matched_by_frame_and_size(find):
    flat = {"/rgb": CAMERA[RGB], "/tof": CAMERA[TOF], "/b": CAMERA[RGB_INFO], "/a": CAMERA[TOF_INFO]}
    assert find(flat) == ["/rgb", "/tof", "/b", "/a"]


@pytest.mark.parametrize("colour", [CAMERA[RGB], compressed(1, "colour", COLOUR, "png")])
def test_a_simulators_one_camera_info_serves_both_images(find, colour):
    images = {"/rgbd/image": colour, "/rgbd/depth_image": image(1, "colour", np.ones((96, 128), np.float32))}
    assert find(images | {"/rgbd/camera_info": CAMERA[RGB_INFO]})[2:] == ["/rgbd/camera_info"] * 2


def test_another_cameras_calibration_is_never_borrowed(find):
    topics = CAMERA | {TOF_INFO: None, "/camera/infra1/camera_info": info("infra1", SMALL.tof)}
    with pytest.raises(AdadsError, match=f"no CameraInfo for {TOF}.*tof.registered.*--tof-info"):
        find(topics)
    assert find(topics, {"tof.registered": True}) == USUAL[:3]
    assert find(topics, tof_info="/camera/infra1/camera_info")[3] == "/camera/infra1/camera_info"


@pytest.mark.parametrize(
    ("changes", "choices", "cause"),
    [
        ({RGB: None}, {}, f"no topic looks like colour.*--rgb.*The bag holds.*{TOF} .32x24 16UC1"),
        ({TOF: None}, {}, "no topic looks like depth"),
        ({}, {"rgb": "/typo"}, f"--rgb /typo has no message in the bag; the candidates are {RGB}"),
        ({}, {"rgb": RGB_INFO}, "is a sensor_msgs/msg/CameraInfo"),
        ({}, {"rgb": TOF, "tof": TOF}, "are both"),
        ({}, {"confidence": TOF}, "no topic looks like depth"),
        ({}, {"confidence": "/other"}, "needs the setting tof.confidence"),
        ({"/camera/depth/old_info": CAMERA[TOF_INFO]}, {}, "several CameraInfo topics.*--tof-info"),
    ],
)
def test_refusals_name_their_cause(find, changes, choices, cause):
    with pytest.raises(AdadsError, match=cause):
        find(CAMERA | changes, **choices)


@pytest.mark.parametrize("picture", ["/blaze/blaze_depth_map_color", "/tof/range_image", "/camera/disparity_colormap"])
def test_a_picture_of_the_depth_is_no_guide(find, picture):
    assert find({**CAMERA, RGB: image(1, "colour", COLOUR[..., 0].copy()), picture: image(1, "tof", COLOUR)}) == USUAL


def test_8uc3_beats_infrared_and_zstd_copies_are_ignored(find):
    colour = image(1, "colour", COLOUR)
    colour.encoding = "8UC3"
    copies = {f"{topic}/zstd": compressed(1, "colour", COLOUR, "zstd") for topic in (RGB, TOF)}
    assert (
        find({**CAMERA, **copies, RGB: colour, "/camera/infra1/image": image(1, "tof", COLOUR[..., 0].copy())}) == USUAL
    )
