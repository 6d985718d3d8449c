"""A program that follows the docs of release 0.1.0. It must run unchanged."""

from pathlib import Path

import numpy as np

from adads_ros import Camera, DepthEstimate, Pipeline, Result, Settings, Upsampler

HERE = Path(__file__).parent
rgb, depth = np.full((96, 128, 3), 90, np.uint8), np.full((12, 16), 2, np.float32)
rgb[32:64, 48:80], depth[4:8, 6:10] = 200, 1

tiny = Upsampler.load(HERE / "weights-1.safetensors", "cpu", backend="torch", threads=0, second_stage=True)
estimate = tiny(rgb, depth)
assert isinstance(estimate, DepthEstimate)
assert estimate.depth[48, 64] < 1.5 < estimate.depth[5, 5] and estimate.uncertainty.shape == (96, 128)

camera = Camera.from_fov(128, 96, 60)
settings = Settings().updated({"backend": "torch", "output.fill_px": 2, "output.rate": "rgb"})
pipeline = Pipeline.for_rig(camera, Camera.from_fov(16, 12, 60), [0.02, 0, 0, 0, 0, 0, 1], None, settings)
measured = pipeline.process(rgb, depth, stamp_ns=10**9)
pipeline.settings = pipeline.settings.updated({"cloud.stride": 2})
for result in (measured, pipeline.process(rgb, None, stamp_ns=10**9 + 10**7)):
    assert (
        isinstance(result, Result) and result.scene.view.camera == camera and result.scene.view.rgb.shape == rgb.shape
    )
    assert abs(result.depth[48, 66] - 1) < 0.05 and result.uncertainty[48, 66] < 0.1
    assert result.filtered[48, 66] == result.depth[48, 66] and not result.beyond_range.any()
    assert len(result.cloud["z"]) > 500
assert pipeline.misalignment is None or not pipeline.misalignment.advice
