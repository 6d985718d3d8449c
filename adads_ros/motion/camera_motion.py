"""The camera's own motion between two frames, and how much of it the images leave open.

A small motion is six values: a rotation vector, and then a shift in metres.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from adads_ros.geometry.camera import Camera
from adads_ros.geometry.transforms import moved
from adads_ros.maps.arrays import Array
from adads_ros.motion.flow import Match

_FLOW_ERROR, _LANDMARKS_A_WITNESS = 0.3, 4  # in pixels; and how many landmarks share one error
_FIT_STEPS = ((20.0, 3), (3.0, 3), (2.0, 6), (1.0, 6), (0.6, 6))
"""A tolerance in pixels, and how many values are free. The turn comes first, or a passer-by would pass for parallax."""
_OUTLINE = np.ones((9, 9), np.uint8)  # it moves with the nearer of its two sides, and so does the flow beside it
_LAYERS_M = np.geomspace(0.1, 25, 26)


@dataclass(frozen=True)
class Motion:
    pose: Array
    """Takes points that stand still from the earlier camera's frame into this one's."""
    covariances: Array
    """[layers, 6, 6]: of the motion against each layer of depth, near to far.

    Only what is about as far away, or farther, speaks for a layer. A nearer thing may move, or be part of the robot.
    """

    @property
    def values(self) -> Array:
        return _values(self.pose)

    def deviation(self, slopes: Array, z: Array) -> Array:
        """Of a quantity at the depths `z`, which changes by `slopes` [6, ...] with the motion."""
        covariances = self.covariances.astype(np.float32).take(_layer(z), axis=0)
        slopes = np.moveaxis(slopes, 0, -1)
        return np.sqrt(np.abs(np.einsum("...i,...i->...", np.einsum("...ij,...j->...i", covariances, slopes), slopes)))

    def gain(self, x: Array, y: Array, z: Array) -> Array:
        """What has become of the depth `z` on each earlier ray, as a factor."""
        a, b, c, d = self.pose[2].tolist()
        return a * x + b * y + c + d / z

    def moves(self, camera: Camera, z: Array) -> Array:
        """[..., 2]: from each pixel of `camera` to where it was, if it stands still at the depth `z`."""
        before = moved(np.stack([*camera.rays, np.ones_like(z)]) * z, np.linalg.inv(self.pose))
        ahead = np.where(before[2] > 0, before[2], np.float32(np.nan))
        return np.dstack(camera.project(*(before[:2] / ahead))) - camera.pixels


def find_motion(match: Match, camera: Camera, depth: Array, unseen: Array) -> Motion:
    """`depth` is the earlier z, and `camera` has the thumbnail's size. `unseen` is the motion's six deviations."""
    sources = match.sources.take(match.landmarks)
    z = cv2.erode(np.fmin(depth, np.inf), _OUTLINE, borderType=cv2.BORDER_REPLICATE).take(sources)
    used = (sources >= 0) & np.isfinite(z) & match.firmness.reshape(3, -1)[:, match.landmarks].any(0)
    pixels, z = match.landmarks[used], z[used].astype(np.float64)
    seen, (xx, xy, yy) = np.stack([axis.take(pixels) for axis in camera.rays]), match.firmness.reshape(3, -1)[:, pixels]
    points = np.vstack([seen + (match.moves.reshape(-1, 2)[pixels] / (camera.fx, camera.fy)).T, np.ones_like(z)]) * z
    slopes, firm = flow_slopes(seen[0], seen[1], z), np.array([[xx, xy], [xy, yy]])
    pulls = np.einsum("ian,abn->ibn", slopes, firm) * (camera.fx / _FLOW_ERROR) ** 2 / _LANDMARKS_A_WITNESS
    products = np.einsum("ian,jan->ijn", pulls, slopes)

    pose, inertia = np.eye(4), np.diag(unseen**-2.0)
    for tolerance, free in _FIT_STEPS:
        after = moved(points, pose)
        misses = seen - after[:2] / np.maximum(after[2], 1e-3)
        squares = np.einsum("an,abn,bn->n", misses, firm, misses) / (xx + yy).clip(max=1)
        trust, step = 1 / (1 + squares * (camera.fx / tolerance) ** 2) ** 2, np.zeros(6)
        stiffness = np.einsum("ijn,n->ij", products, trust) + inertia
        pull = np.einsum("ian,an->i", pulls, misses * trust) - inertia @ _values(pose)
        step[:free] = np.linalg.solve(stiffness[:free, :free], pull[:free])
        change = np.eye(4)
        change[:3, :3], change[:3, 3] = cv2.Rodrigues(step[:3])[0], step[3:]
        pose = change @ pose

    far_first, layers = np.argsort(-z), np.arange(len(_LAYERS_M) + 1)
    known = np.dstack([np.zeros((6, 6)), (products * trust)[..., far_first].cumsum(-1)])
    witnesses = np.count_nonzero(_layer(z) >= layers[:, None] - 1, axis=1)
    return Motion(pose, np.linalg.inv(np.moveaxis(known[..., witnesses], -1, 0) + inertia))


def flow_slopes(x: Array, y: Array, z: Array) -> Array:
    """[6, 2, ...]: how the ray (x, y, 1) to a point at the depth `z` changes with the motion."""
    near, zero = 1 / z, 0 * x
    return np.array(
        [(-x * y, -1 - y * y), (1 + x * x, x * y), (-y, x), (near, zero), (zero, near), (-x * near, -y * near)]
    )


def depth_slopes(x: Array, y: Array, z: Array) -> Array:
    """[6, ...]: how the logarithm of that point's depth does."""
    zero = 0 * x
    return np.array([y, -x, zero, zero, zero, 1 / z])


def _values(pose: Array) -> Array:
    return np.concatenate([cv2.Rodrigues(pose[:3, :3])[0].ravel(), pose[:3, 3]])


def _layer(z: Array) -> Array:
    return np.searchsorted(_LAYERS_M, z)
