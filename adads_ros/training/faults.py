"""What real depth sensors and colour cameras do to a scene, drawn at random."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from adads_ros.datasets.degradations import remove_and_fill
from adads_ros.datasets.kernels import BICUBIC, BOX, NEAREST
from adads_ros.training.parallax import registered, shadows
from adads_ros.training.scenes.shapes import log_uniform


def sense_depth(
    truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], rng: Generator, beside: float = 0.08
) -> np.ndarray:
    """Return a faulty reading of `truth` on a grid of `cells`, with 0 where nothing was measured.

    Faults come together as they do in life: a raw ToF frame is noisy and has holes, and a resized one seldom has.
    `beside` is the chance of a ToF that sits beside the camera, so that its frame has been registered.
    """
    if rng.random() < beside:
        return registered(truth, cells, rng)
    multizone = truth.shape[0] > 19.5 * cells[0]
    raw = rng.random() < (0.75 if multizone else 0.38)
    low = _time_of_flight(truth, rgb, cells, multizone, rng) if raw else _resized(truth, cells, rng)
    typical = float(low.mean())
    if rng.random() < (0.95 if raw else 0.22):
        noise: np.ndarray = rng.standard_normal(cells, np.float32)
        if rng.random() < 0.1:
            noise = 2 * cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.5, 1))
        strength = log_uniform(rng, 0.002, 0.025) if raw else log_uniform(rng, 0.005, 0.05)
        low = low + noise * strength * typical * (low / typical) ** rng.uniform(0, 1.5 if raw else 0.3)
    if rng.random() < (0.04 if raw else 0.26):
        step = typical * log_uniform(rng, 0.008, 0.08)
        low = np.round(low / step) * step
    low = np.maximum(low, 0.5 * truth.min()).astype(np.float32)
    if rng.random() < (0.03 if raw else 0.18):
        low = _guess_some(low, rng)
    if rng.random() < (0.06 if not raw else 0.4 if multizone else 0.85):
        holes = _holes(low, rng)
        if not holes.all():
            low[holes] = 0
    return low


def _resized(truth: np.ndarray, cells: tuple[int, int], rng: Generator) -> np.ndarray:
    """Depth that software has made smaller."""
    kernel = BICUBIC if rng.random() < 0.8 else BOX
    low = np.maximum(np.array(Image.fromarray(truth).resize(cells[::-1], kernel)), 0.7 * truth.min())
    return cv2.GaussianBlur(low, (0, 0), rng.uniform(0.35, 0.7)) if rng.random() < 0.18 else low


def _time_of_flight(
    truth: np.ndarray, rgb: np.ndarray, cells: tuple[int, int], multizone: bool, rng: Generator
) -> np.ndarray:
    """What a cell reports when it sees several surfaces."""
    size = cells[::-1]
    if rng.random() < (0.7 if multizone else 0.1):
        samples = 5 if multizone else rng.choice([1, 5])  # its dominant surface, or its centre
        points = np.array(Image.fromarray(truth).resize((size[0] * samples, size[1] * samples), NEAREST))
        return np.median(points.reshape(cells[0], samples, cells[1], samples), axis=(1, 3))
    light = 1 / (truth * truth) if rng.random() < 0.85 else np.ones_like(truth)  # near surfaces return more light
    if rng.random() < 0.15:  # and so do bright ones
        light *= rgb[..., 0] + np.float32(128)
    total, weighted = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (light, light * truth))
    low: np.ndarray = weighted / total
    return cv2.GaussianBlur(low, (0, 0), rng.uniform(0.35, 0.7)) if rng.random() < 0.07 else low


def loosen_edges(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Outlines that stray from the colour's by a pixel or two, as they do after a rough registration."""
    height, width = truth.shape
    wander = rng.normal(0, rng.uniform(0.5, 2.5), (height // 16 + 2, width // 16 + 2, 2)).astype(np.float32)
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    source = grid + cv2.resize(wander, (width, height))
    loose = cv2.remap(truth, source[..., 0], source[..., 1], cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    loose = cv2.erode(loose, np.ones((2 * rng.integers(3) + 1,) * 2, np.uint8))  # near surfaces grow
    return np.where(np.abs(loose - truth) > 0.03 * truth, loose, truth)


def patch_over(truth: np.ndarray, rng: Generator) -> np.ndarray:
    """Depth edges that the colour does not show, as hole filling leaves them."""
    field = cv2.resize(rng.standard_normal((6, 6), np.float32), truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    holes = field > max(rng.uniform(0.5, 1.5), field.min())
    return truth[tuple(ndimage.distance_transform_edt(holes, return_distances=False, return_indices=True))]


def _guess_some(low: np.ndarray, rng: Generator) -> np.ndarray:
    """A driver that fills its own holes from some of their neighbours, without saying so."""
    share = rng.uniform(0.1, 0.4)
    if rng.random() < 0.65:
        return remove_and_fill(low, rng, share)
    gone = rng.random(low.shape) < share
    kernel = rng.uniform(0, 1, (3, 3)) ** 2 * [[0.15, 1, 0.15], [1, 0, 1], [0.15, 1, 0.15]]
    total, weight = (ndimage.convolve(x * ~gone, kernel) for x in (low, np.ones_like(low)))
    return np.where(gone & (weight > 1e-4), total / np.maximum(weight, 1e-4), low).astype(np.float32)


def _holes(low: np.ndarray, rng: Generator) -> np.ndarray:
    holes = rng.random(low.shape) < log_uniform(rng, 0.005, 0.1 if rng.random() < 0.85 else 0.6)
    if rng.random() < 0.65:  # dark or shiny patches
        field = cv2.GaussianBlur(rng.standard_normal(low.shape), (0, 0), rng.uniform(0.8, 2.5))
        holes |= field > field.std() * rng.uniform(1, 2.4)
    if rng.random() < 0.2:  # the background that a near object hides from a sensor beside the camera
        holes |= shadows(low, rng)
    if rng.random() < 0.1:  # a driver's filter for mixed pixels
        holes |= cv2.morphologyEx(low, cv2.MORPH_GRADIENT, np.ones((2, 2))) > low * rng.uniform(0.1, 0.4)
    if rng.random() < 0.15:  # the edge of the sensor's view
        y, x = np.indices(low.shape)
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
        outward = x * np.cos(angle) + y * np.sin(angle)
        holes |= outward > np.quantile(outward, rng.uniform(0.75, 0.97))
    return holes


def sense_colour(rgb: np.ndarray, rng: Generator) -> np.ndarray:
    """Return uint8 RGB that is soft, noisy and sometimes misaligned, dark or saturated."""
    image: np.ndarray = rgb.astype(np.float32)
    shift = rng.normal(0, 0.2, 2) if rng.random() < 0.84 else rng.normal(0, rng.uniform(1, 4), 2)
    move = np.array([[1, 0, shift[0]], [0, 1, shift[1]]])
    image = cv2.warpAffine(image, move, rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    soft = cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.5, 1.8))
    softness = rng.uniform(-0.6, 1)  # below zero, a camera's sharpening
    image = cv2.addWeighted(image, 1 - softness, soft, softness, 0)
    exposure = rng.choice([rng.uniform(0.7, 1.25), rng.uniform(1.5, 4), log_uniform(rng, 0.03, 0.4), 0], p=_EXPOSURES)
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.7, 1.5)
    mixing = (
        (saturation * rng.permutation(np.eye(3)) + (1 - saturation) / 3) * exposure * rng.uniform(0.88, 1.12, (3, 1))
    )
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, rng.uniform(0, 12))]))
    noise, strength = np.frombuffer(rng.bytes(image.size), np.int8).reshape(image.shape), log_uniform(rng, 2, 20)
    image = cv2.addWeighted(image, 1, noise, strength / 256, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))))[1]
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return image


_EXPOSURES = (0.88, 0.04, 0.035, 0.045)  # normal, saturated, dim, lights off
