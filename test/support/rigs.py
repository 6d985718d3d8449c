"""Seeded rigs that are held still, slid, turned, driven or waved, and their recordings. The truth is exact."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from analytic import rays_of, rotation_of
from recordings import RGB, RGB_INFO, START_NS, TOF, TOF_INFO, image, info
from scipy.spatial.transform import Rotation

from adads_ros import Camera

MOTIONS = ("still", "sliding", "turning", "driven", "waved")
SENSORS = ((8, 8), (16, 16), (32, 24), (80, 60), (240, 180))
SCENES = ("box", "cards", "room")
NAMES = ("tilt", "pan", "roll", "x", "y", "z", "offset")
_WALL_M, _FLOOR_M = 4.5, 0.35


class Card(NamedTuple):
    """It faces the rig's first place."""

    x: float
    y: float
    z: float
    half_width: float
    half_height: float
    roll: float
    colour: tuple


def pose_from(turn, shift):
    half = np.linalg.norm(turn) / 2
    return (*map(float, shift), *(np.multiply(turn, np.sinc(half / np.pi) / 2)).tolist(), math.cos(half))


@dataclass(frozen=True)
class Rig:
    seed: int
    motion: str
    scene: str
    tof: Camera
    colour: Camera
    pose: tuple
    guess: tuple
    offset_s: float = 0.0
    focal_error: float = 0.0
    """Of the ToF's CameraInfo, as a share."""
    seconds: float = 6.0
    noise_seed: int = 0
    flip: str = "none"
    rates_hz: tuple = (20, 7)
    has_colour_info: bool = True

    @classmethod
    def numbered(cls, seed, **changes):
        """75 in a row hold every motion with every sensor in every scene."""
        rng = np.random.default_rng(seed)
        motion, size, scene = MOTIONS[seed % 5], SENSORS[seed // 5 % 5], SCENES[seed // 25 % 3]
        turn, shift = np.radians(rng.normal(0, 1.5, 3)), rng.normal(0, (0.04, 0.02, 0.007))
        out_deg, out_m = ((0.2, 0.003), (1.5, 0.02), (1.5, 0.02), (5, 0.05))[rng.integers(4)]
        guess = pose_from(
            turn + np.radians(rng.uniform(-1.5, 1.5, 3) * out_deg), shift + rng.uniform(-1.5, 1.5, 3) * out_m
        )
        tof, colour = Camera.from_fov(*size, rng.uniform(45, 65)), Camera.from_fov(256, 192, rng.uniform(60, 72))
        offset_s = rng.uniform(-0.08, 0.08) * (rng.random() < 0.6)
        focal_error = rng.choice([-1, 1]) * rng.uniform(0.02, 0.15) * (rng.random() < 0.2)
        return replace(
            cls(seed, motion, scene, tof, colour, pose_from(turn, shift), guess, offset_s, focal_error), **changes
        )

    def rows(self):
        """Each message is recorded at its own stamp."""
        rng, factor = np.random.default_rng([self.seed, self.noise_seed]), 1 + self.focal_error
        told = replace(self.tof, fx=self.tof.fx * factor, fy=self.tof.fy * factor)
        rows = [(RGB_INFO, START_NS, info("colour", self.colour)), (TOF_INFO, START_NS, info("tof", told))]
        if not self.has_colour_info:
            rows[0][2].k, rows[0][2].p = np.zeros(9), np.zeros(12)
        mirror = {"none": (), "horizontal": 1, "vertical": 0}[self.flip]
        for t in np.arange(0, self.seconds, 1 / self.rates_hz[0]):
            stamp = START_NS + round((1 + t) * 1e9)
            rows.append((RGB, stamp, image(stamp, "colour", self._photograph(t, rng))))
        for t in np.arange(0.013, self.seconds, 1 / self.rates_hz[1]):
            stamp = START_NS + round((1 + t - self.offset_s) * 1e9)
            rows.append((TOF, stamp, image(stamp, "tof", np.flip(self.readings(t, rng), mirror).copy())))
        return rows

    def as_mounted(self, found):
        """`calibrate --json` with its pose for this rig's own flip, which may be the other one, half a turn away."""
        assert (found["flip"] == "none") == (self.flip == "none")
        turn = Rotation.from_quat(found["pose"][3:]) * Rotation.from_euler("z", np.pi * (found["flip"] != self.flip))
        return found | {"pose": [*found["pose"][:3], *turn.as_quat().tolist()]}

    def errors(self, found):
        """By name, of what `calibrate --json` gives."""
        turn = cv2.Rodrigues(rotation_of(found["pose"]) @ rotation_of(self.pose).T)[0].ravel()
        shift = np.subtract(found["pose"][:3], self.pose[:3])
        errors = dict(zip(NAMES, [*turn, *shift, found["offset_s"] - self.offset_s], strict=True))
        if "focal_px" in found:
            errors["focal length"] = found["focal_px"] / self.tof.fx - 1
        if "rgb_fov_deg" in found:
            errors["field of view"] = math.radians(found["rgb_fov_deg"]) - 2 * math.atan(
                self.colour.width / 2 / self.colour.fx
            )
        return errors

    def deviations_out(self, found):
        """Each stated value's error, in its own deviations."""
        stated = found["deviations"]
        return {name: abs(error) / stated[name] for name, error in self.errors(found).items() if stated[name]}

    def found_px(self, found):
        return self.misplacement_px(found["pose"], found.get("focal_px"), found.get("rgb_fov_deg"))

    def misplacement_px(self, pose, focal_px=None, fov_deg=None):
        """The median distance from where readings at 0.8, 2 and 4 m belong to where this pose puts them."""
        rays = rays_of(self.tof.resized(8, 8)).reshape(-1, 3)
        factor = focal_px / self.tof.fx if focal_px else 1 + self.focal_error
        one, other = (
            np.concatenate([each * z for z in (0.8, 2, 4)]) @ rotation_of(at).T + at[:3]
            for each, at in ((rays, self.pose), (rays / (factor, factor, 1), pose))
        )
        fx = Camera.from_fov(*self.colour.size, fov_deg).fx if fov_deg else self.colour.fx
        moves = self.colour.fx * one[:, :2] / one[:, 2:] - fx * other[:, :2] / other[:, 2:]
        return float(np.median(np.linalg.norm(moves, axis=1)))

    def readings(self, t, rng):
        """A zone reads its strongest surface. A pixel mixes them, by the light that returns."""
        (width, height), side = self.tof.size, max(128 // self.tof.width, 2)
        z = self._trace(self.tof.resized(side * width, side * height), self.pose, t)[0]
        if width <= 16:
            z = np.sort(z.reshape(height, side, width, side).swapaxes(1, 2).reshape(height, width, -1), 2)
            light = np.cumsum(1 / z, 2)
            z = np.take_along_axis(z, (light < light[..., -1:] / 2).sum(2, keepdims=True), 2)[..., 0]
        else:
            z = np.divide(*(cv2.resize(z**power, self.tof.size, interpolation=cv2.INTER_AREA) for power in (-1, -2)))
        millimetres = 1000 * z * rng.normal(1, 0.007, z.shape) * (rng.random(z.shape) > 0.01)
        return millimetres.round().astype(np.uint16)

    def _photograph(self, t, rng):
        _, which, (x, y, ahead) = self._trace(
            self.colour.resized(2 * self.colour.width, 2 * self.colour.height), pose_from((0, 0, 0), (0, 0, 0)), t
        )
        palette = np.array([(150, 155, 160), (110, 90, 70), *(card.colour for card in self.cards(t))], np.uint8)
        flat = cv2.resize(palette.take(which, 0), self.colour.size, interpolation=cv2.INTER_AREA)
        x, y = (cv2.resize(np.float32(90) * each, self.colour.size) for each in (x, y + ahead))
        grain = cv2.remap(_grain(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        grain += 2 * rng.standard_normal(grain.shape, np.float32)
        return (flat + grain[..., None]).clip(0, 255).astype(np.uint8)

    def _trace(self, camera, pose, t):
        """z in that camera, what each pixel shows (the wall, the floor or a card), and where in the world that is."""
        turn, shift = self._place(t)
        rotation = cv2.Rodrigues(turn)[0]
        left, top, back = np.float32(shift + rotation @ pose[:3])
        u, v, w = cv2.split(cv2.transform(_rays(camera), rotation @ rotation_of(pose)))
        u, v = u / w, v / w
        ahead, which = np.full(u.shape, _WALL_M - back, np.float32), np.zeros(u.shape, np.uint8)
        if self.scene == "room":
            floor = (_FLOOR_M - top) / np.maximum(v, np.float32(1e-6))
            which[floor < ahead] = 1
            np.minimum(ahead, floor, out=ahead)
        for index, card in enumerate(self.cards(t), 2):
            if (z := np.float32(card.z - back)) > 0.1:
                x, y = left - card.x, top - card.y
                cosine, sine = math.cos(card.roll), math.sin(card.roll)
                across = cv2.addWeighted(u, z * cosine, v, z * sine, x * cosine + y * sine)
                down = cv2.addWeighted(v, z * cosine, u, -z * sine, y * cosine - x * sine)
                hit = (np.abs(across) < card.half_width) & (np.abs(down) < card.half_height) & (z < ahead)
                ahead[hit], which[hit] = z, index
        return ahead / w, which, (left + u * ahead, top + v * ahead, back + ahead)

    def _place(self, t):
        """The colour camera's rotation vector and position."""
        phases = np.random.default_rng([self.seed, 1]).uniform(0, 2 * np.pi, 6)
        waves = np.sin(np.array([2.3, 1.7, 1.3, 1.1, 1.9, 0.8]) * t + phases)
        degrees, metres = {
            "still": ((0, 0, 0), (0, 0, 0)),
            "sliding": ((0, 0, 0), (0.3, 0, 0)),
            "turning": ((0, 14, 0), (0, 0, 0)),
            "driven": ((0, 12, 0), (0.15, 0, 0)),
            "waved": ((10, 14, 12), (0.2, 0.1, 0.15)),
        }[self.motion]
        ahead = 0.4 * (t % 2) - 0.6 if self.motion == "driven" else 0
        return np.radians(degrees) * waves[:3], metres * waves[3:] + (0, 0, ahead)

    def cards(self, t):
        """A rig that is driven is in another place every two seconds."""
        return _cards(self.seed, self.scene, int(t // 2) if self.motion == "driven" else 0)


@dataclass(frozen=True)
class BookRig(Rig):
    """It stands still, and an arm moves a book before it. Beyond 2.7 m the zones are silent."""

    person: str = ""
    """`seen` by both cameras, or in `black`, which the ToF misses. They sway behind the book."""
    exposure: float = 0.0
    """How far the colour camera's gain wanders, as a share."""

    @classmethod
    def numbered(cls, seed, **changes):
        """24 in a row hold both sensors with every person, exposure and CameraInfo. Each is mounted any way up."""
        rng, side = np.random.default_rng([seed, 3]), (8, 4)[seed % 2]
        turn = Rotation.from_rotvec(np.radians(rng.normal(0, 2.5, 3))) * Rotation.from_euler(
            "z", rng.integers(4) * np.pi / 2
        )
        rig = cls(
            *(seed, "still", "room", Camera.from_fov(side, side, 45), Camera.from_fov(256, 192, rng.uniform(58, 78))),
            pose=pose_from(turn.as_rotvec(), rng.normal(0, (0.04, 0.025, 0.01))),
            guess=pose_from((0, 0, 0), (0, 0, 0)),
            offset_s=rng.uniform(-0.08, 0.08),
            seconds=15.0,
            flip=("none", "horizontal")[rng.integers(2)],
            rates_hz=(20, 15),
            person=("", "seen", "black")[seed // 2 % 3],
            exposure=0.3 * (seed // 6 % 2),
            has_colour_info=not seed // 12 % 2,
        )
        return replace(rig, **changes)

    def readings(self, t, rng):
        """A zone reads the surface that returns most light, if that is enough. A few fail."""
        side = 64 // self.tof.width
        seen = replace(self, person=self.person * (self.person == "seen"))
        z = seen._trace(self.tof.resized(64, 64), self.pose, t)[0]
        z = z.reshape(self.tof.height, side, self.tof.width, side).swapaxes(1, 2).reshape(*self.tof.shape, -1)
        near, light = z < 1.15 * z.min(2, keepdims=True), z**-2 / side**2
        echoes = np.array([(light * each).sum(2) for each in (near, ~near)]) * rng.lognormal(
            0, 0.15, (2, *self.tof.shape)
        )
        depth = np.where(echoes[0] > echoes[1], z.min(2), np.median(z, 2)) * rng.normal(1, 0.015, self.tof.shape)
        return (1000 * depth * (echoes.max(0) > 2.7**-2) * (rng.random(depth.shape) > 0.02)).round().astype(np.uint16)

    def _photograph(self, t, rng):
        gains = 1 + self.exposure * np.sin(1.3 * t + np.array([0, 0.1, 0.3]))
        return cv2.transform(super()._photograph(t, rng), np.diag(gains))

    def cards(self, t):
        rng = np.random.default_rng([self.seed, 4])
        phases, rates_hz = (
            rng.uniform(0, 2 * np.pi, 5),
            np.array([0.41, 0.27, 0.15, 0.3, 0.11]) * rng.uniform(0.85, 1.15, 5),
        )
        across, down, ahead, roll, sway = np.sin(2 * np.pi * rates_hz * t + phases)
        z, (cover, title, shirt) = 0.8 + 0.35 * ahead, (tuple(each) for each in rng.integers(20, 236, (3, 3)).tolist())
        x, y, arm = 0.35 * z * across, 0.32 * z * down, 0.6 + 0.2 * roll
        cards = [
            Card(x, y, z, 0.08, 0.11, 0.4 * roll, cover),
            Card(x, y, z - 0.001, 0.05, 0.03, 0.4 * roll, title),
            Card(x - 0.4 * math.sin(arm), y + 0.4 * math.cos(arm), z + 0.03, 0.025, 0.4, arm, (205, 150, 120)),
        ]
        if self.person:
            x, shirt = 0.2 * sway + 0.1 * x, shirt if self.person == "seen" else (25, 25, 30)
            cards += [Card(x, 0.5, 1.5, 0.22, 0.7, 0, shirt), Card(x, -0.32, 1.5, 0.08, 0.12, 0, (205, 150, 120))]
        return [*(card for card in super().cards(t) if card.z > 1.6), *cards]


@cache
def _cards(seed, scene, place):
    """Posters on the wall and labels on things give the colour image edges that the ToF lacks."""
    rng, cards = np.random.default_rng([seed, 2, place]), []

    def add(x, y, z, half_width, half_height, roll=0.0):
        cards.append(Card(x, y, z, half_width, half_height, roll, tuple(rng.integers(20, 236, 3).tolist())))

    for _ in range(3):
        add(*rng.uniform(-2, 2, 2), _WALL_M - 0.002, *rng.uniform(0.2, 0.6, 2))
    count = {"box": 1, "cards": 7, "room": 6}[scene]
    for z in np.geomspace(0.7, 3, count) * rng.uniform(0.9, 1.1, count) if count > 1 else rng.uniform(1, 1.5, 1):
        (x, y), (wide, high) = z * rng.uniform(-0.42, 0.42, 2) * (1, 0.75), z * rng.uniform(0.06, 0.14, 2)
        if scene == "box":
            add(x / 4, y / 4, z, wide + 0.06, high + 0.06)
        elif scene == "room":
            high = rng.uniform(0.15, 0.3) * math.sqrt(z) if rng.random() < 0.7 else 2.0
            add(x, _FLOOR_M - high, z, wide / (1 + (high > 1)), high)
        else:
            add(x, y, z, wide, high, rng.normal(0, 0.3))
        card = cards[-1]
        add(card.x, card.y, z - 0.001, *(rng.uniform(0.2, 0.7, 2) * (card.half_width, card.half_height)), card.roll)
    return cards


@cache
def _rays(camera):
    return np.dstack([*camera.rays, np.ones(camera.shape, np.float32)])


@cache
def _grain():
    noise = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    grain = cv2.GaussianBlur(noise, (0, 0), 2) + 2 * cv2.GaussianBlur(noise, (0, 0), 6)
    return 8 * grain / grain.std()
