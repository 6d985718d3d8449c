import encoders
import numpy as np
from analytic import PLAIN, Blocky, Setup, rolled

from adads_ros.pipeline.intake import RGB_IMAGE, RGB_INFO, TF_STATIC, TOF_CONFIDENCE, TOF_IMAGE, Intake
from adads_ros.pipeline.process import Pipeline
from adads_ros.settings import Settings

SETUP = Setup()


def feed(intake, messages):
    return [frame for topic, message in messages.items() for frame in intake.add(topic, message)]


def test_a_frame_carries_the_latest_camera_info_and_tf_whatever_their_stamps():
    intake, sent = Intake(Settings()), SETUP.frame()
    feed(intake, {RGB_INFO: "outdated", TF_STATIC: encoders.tf_message(("colour", "tof", rolled(0, x=0.1)))})
    (frame,) = feed(intake, sent.messages())
    assert frame.rgb_info is sent.rgb_info
    assert frame.transforms.lookup("colour", "tof")[0, 3] == 0.1


def test_a_tof_frame_that_waits_for_a_nearer_colour_frame_comes_out_on_flush():
    intake = Intake(Settings())
    assert not feed(intake, {RGB_IMAGE: SETUP.frame().rgb, TOF_IMAGE: SETUP.frame(stamp_ns=1_010_000_000).tof})
    assert [frame.skew_s for frame in intake.flush()] == [0.01]


def test_a_late_colour_frame_from_before_a_jump_back_is_not_answered_in_the_new_run():
    intake = Intake(Settings().updated({**SETUP.parameters(), "output.rate": "rgb"}))
    old, late, new = (SETUP.frame(stamp_ns=ms * 10**6) for ms in (9000, 9033, 1000))
    assert [(frame.run, frame.tof is None) for frame in feed(intake, old.messages())] == [(0, True), (0, False)]
    assert not feed(intake, {TOF_IMAGE: new.tof, RGB_IMAGE: late.rgb})
    assert [(frame.run, frame.tof is None) for frame in intake.add(RGB_IMAGE, new.rgb)] == [(1, True), (1, False)]


def test_depth_waits_for_its_confidence_image_and_is_masked_by_it():
    settings = Settings().updated({**SETUP.parameters(), "tof.confidence": "at_least", "tof.confidence_threshold": 30})
    intake, sent = Intake(settings), SETUP.frame()
    assert not feed(intake, sent.messages())
    confidence = np.tile(np.uint8([29] * 10 + [30] * 30), (30, 1))
    (frame,) = intake.add(TOF_CONFIDENCE, PLAIN.image(sent.tof.header, confidence))
    np.testing.assert_array_equal(
        np.isfinite(Pipeline(settings, Blocky()).stream.prepare(frame).grid.depth), confidence == 30
    )
