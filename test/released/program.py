"""A program written against release 0.1.0. It must run unchanged."""

from pathlib import Path

import numpy as np

from adads_ros import DepthEstimate, Upsampler
from adads_ros.geometry.camera import Camera
from adads_ros.model.weights import Weights
from adads_ros.pipeline.intake import Frame, Intake
from adads_ros.pipeline.messages import Messages
from adads_ros.pipeline.outputs import Outputs
from adads_ros.pipeline.process import Pipeline, Result, Scene, load_upsampler
from adads_ros.settings import Settings
from adads_ros.settings_files import load_settings

HERE = Path(__file__).parent
rgb, depth = np.full((96, 128, 3), 90, np.uint8), np.full((12, 16), 2, np.float32)
rgb[32:64, 48:80], depth[4:8, 6:10] = 200, 1

weights = Weights.read(HERE / "weights-1.safetensors")
assert (weights.architecture.kind, weights.variant, weights.training["steps"]) == ("compact", "full", 40)
tiny = Upsampler.load(HERE / "weights-1.safetensors", "cpu", backend="torch", threads=0, second_stage=True)
estimate = tiny(rgb, depth)
assert isinstance(estimate, DepthEstimate)
assert estimate.depth[48, 64] < 1.5 < estimate.depth[5, 5] and estimate.uncertainty.shape == (96, 128)

settings = load_settings(["azure_kinect"], ["backend:=torch"]).updated({"tof.pose": [0.02, 0, 0, 0, 0, 0, 1]})
assert isinstance(settings, Settings) and settings.values()["output.fill_px"] == 3
pipeline, messages = Pipeline(settings, load_upsampler(settings)), Messages()
assert (pipeline.upsampler.name, pipeline.settings) == ("compact", settings)
camera, header = Camera.from_fov(128, 96, 60), messages.header(10**9, "camera")
infos = messages.camera_info(header, camera), messages.camera_info(header, camera.resized(16, 12))
sent, intake = Frame(messages.image(header, rgb), messages.image(header, depth), *infos), Intake(settings)
(frame,) = [frame for topic, message in sent.messages().items() for frame in intake.add(topic, message)]

scene = pipeline.prepare(frame)
assert isinstance(scene, Scene) and scene.frame is frame and scene.view.camera == camera
assert scene.guide.shape[:2] == (scene.grid.window.height, scene.grid.window.width) and scene.grid.depth.shape[0] == 12
assert scene.grid.filled.shape == scene.grid.hole_distance_px.shape == scene.grid.depth.shape
for result in (pipeline.estimate(scene), pipeline(frame)):
    assert isinstance(result, Result) and result.valid_fraction > 0.9 and result.timestep > 0 < result.inference_s
    assert abs(result.depth[48, 66] - 1) < 0.05 and result.uncertainty[48, 66] < 0.1
    assert len(pipeline.cloud(result)["z"]) > 500
assert dict(Outputs(pipeline, messages).of_result(result))["depth/image"].encoding == "32FC1"
