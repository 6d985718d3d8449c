"""Every setting, once: the node's parameters, the commands' `--config` and `-p`, and the documented defaults."""

import difflib
import math
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from adads_ros.errors import AdadsError

FORMER_NAMES = {"output.fill_px": ("output.fill_deg", 0.8)}
"""Stored configs may hold these. Each has its name now, and the factor to that unit."""
M = TypeVar("M", bound=BaseModel)


class _Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_flag_as_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name].annotation is not bool:
            raise ValueError("true and false are not among its values")
        return value


class CameraSettings(_Group):
    """What the colour camera and the ToF camera have in common."""

    reliable: bool = Field(default=False, description="Always subscribe reliably, and not only if its publishers are.")
    calibration: str = Field(default="", description="A calibration YAML file to use in place of CameraInfo.")
    fov_deg: float = Field(
        default=0.0, ge=0, le=170, description="The horizontal field of view, to use in place of CameraInfo. 0 is none."
    )
    rectified: bool = Field(default=False, description="The image is already rectified: use P, and ignore K and D.")
    distortion: Literal["ray_to_pixel", "pixel_to_ray"] = Field(
        default="ray_to_pixel", description="Which way D maps: as in ROS and OpenCV, or as ifm's driver sends it."
    )


class RgbSettings(CameraSettings):
    transport: Literal["raw", "compressed"] = Field(
        default="raw", description="The type of `rgb/image`: Image or CompressedImage."
    )


class TofSettings(CameraSettings):
    transport: Literal["raw", "compressed", "points"] = Field(
        default="raw", description="The type of `tof/image`: Image, CompressedImage or PointCloud2."
    )
    scale: float = Field(
        default=0.0, ge=0, le=1000, description="Metres a unit. 0 means 0.001 for 16UC1 and mono16, and 1 for floats."
    )
    radial: bool = Field(default=False, description="Values are distance along the ray, not z.")
    pose: tuple[float, ...] = Field(
        default=(),
        description="The ToF camera's pose in the colour optical frame, [x, y, z, qx, qy, qz, qw]. Empty means TF.",
    )
    registered: bool = Field(
        default=False, description="Both images share a field of view, so `tof/camera_info` and the pose are unused."
    )
    flip: Literal["none", "horizontal", "vertical"] = Field(
        default="none", description="The image is a mirror image. It is mirrored back, with its calibration."
    )
    width: int = Field(
        default=0, ge=0, le=8192, description="The sensor's columns, if only an unorganised cloud comes."
    )
    height: int = Field(default=0, ge=0, le=8192, description="Its rows.")
    enlargement: float = Field(
        default=1.0, ge=1, le=512, description="Image pixels across one sensor pixel, where the driver enlarged depth."
    )
    accuracy: float = Field(
        default=0.01, ge=0, le=1, description="The sensor's own bias as a share of range. The uncertainty includes it."
    )
    min_range_m: float = Field(default=0.02, ge=0.001, le=1000, description="Nearer readings say only that it is near.")
    max_range_m: float = Field(default=60.0, ge=0.001, le=1000, description="Farther readings say only that it is far.")
    sure_range_m: float = Field(
        default=0.0, ge=0, le=1000, description="Anything nearer returns, however dark. A silent cell is free that far."
    )
    confidence: Literal["none", "at_least", "at_most", "bits_clear"] = Field(
        default="none", description="How `tof/confidence` must compare with the threshold for a reading to count."
    )
    confidence_threshold: float = Field(
        default=1.0, ge=0, le=2**31, description="In the confidence image's own units; a mask for `bits_clear`."
    )

    @field_validator("pose", mode="before")
    @classmethod
    def _refuse_pose_as_text(cls, pose: Any) -> Any:
        if isinstance(pose, str):
            raise ValueError("a pose is a list, [x, y, z, qx, qy, qz, qw]; `load_settings` reads one from a file")
        return pose

    @field_validator("pose")
    @classmethod
    def _check_pose(cls, pose: tuple[float, ...]) -> tuple[float, ...]:
        if pose and len(pose) != 7:
            raise ValueError("a pose has 7 numbers, [x, y, z, qx, qy, qz, qw]")
        if pose and abs(math.hypot(*pose[3:]) - 1) > 0.02:
            raise ValueError("the quaternion [qx, qy, qz, qw] must have length 1")
        return pose

    @model_validator(mode="after")
    def _check_range(self) -> "TofSettings":
        if self.min_range_m >= self.max_range_m:
            raise ValueError("tof.min_range_m must be less than tof.max_range_m")
        return self


class SyncSettings(_Group):
    policy: Literal["auto", "message_filters", "nearest"] = Field(
        default="auto", description="How the node pairs frames. `auto` is `nearest`, as in a replay."
    )
    tolerance_s: float = Field(default=0.025, ge=0, le=10, description="The most that a pair's stamps may differ.")
    offset_s: float = Field(default=0.0, ge=-2e9, le=2e9, description="Added to ToF stamps before pairing.")
    queue_size: int = Field(default=15, ge=1, le=1000, description="Frames of each camera that wait for a partner.")


class OutputSettings(_Group):
    rate: Literal["tof", "rgb"] = Field(default="tof", description="Answer each ToF frame, or each colour frame.")
    max_carry_s: float = Field(
        default=0.5, ge=0, le=10, description="With `rgb`, nothing is published this long after the last measurement."
    )
    scale: float = Field(default=1.0, ge=0.01, le=1, description="Output size as a share of the colour image's.")
    encoding: Literal["32FC1", "16UC1"] = Field(
        default="32FC1", description="Of `~/depth/image`: metres with NaN for no answer, or millimetres with 0."
    )
    infinite_beyond_range: bool = Field(
        default=False, description="32FC1 depth is +Inf if too far and -Inf if too near, as in REP 117, and not NaN."
    )
    fill_deg: float = Field(
        default=2.4,
        ge=0,
        le=180,
        description="How far into a hole depth is filled. `zones` judges that, unless it is 0.",
    )


class CloudSettings(_Group):
    stride: int = Field(default=4, ge=1, le=64, description="One point for this many pixels, across and down.")
    max_relative_uncertainty: float = Field(
        default=-1.0,
        ge=-1,
        le=10,
        description="The most uncertainty of an estimated point, as a share of its depth. Below 0 is the model's own.",
    )


class Settings(_Group):
    """All settings. Outside Python they go by dotted names, such as `tof.scale`."""

    model: str = Field(default="auto", description="auto, compact, zones or a weights file.")
    device: str = Field(default="auto", description="`auto`, `cpu`, `cuda` or `cuda:N`.")
    backend: Literal["auto", "torch", "onnxruntime", "onnxruntime-cuda", "tensorrt"] = Field(
        default="auto", description="What runs the networks. `auto` is the fastest that is installed."
    )
    threads: int = Field(default=0, ge=0, le=256, description="CPU threads for the model. 0 is the library's default.")
    second_stage: bool = Field(
        default=True,
        description="Sharper, and slower. It is a learned refinement in `compact`, and diffusion in `paper`.",
    )
    align: bool = Field(default=True, description="Correct each frame's small displacement between ToF and colour.")
    autostart: bool = Field(default=True, description="The node configures and activates itself.")
    max_rate_hz: float = Field(default=0.0, ge=0, le=1000, description="The node's highest frame rate. 0 is no limit.")
    max_age_s: float = Field(
        default=0.5, ge=0.001, le=3600, description="A pair that has waited this long since it arrived is dropped."
    )
    rgb: RgbSettings = RgbSettings()
    tof: TofSettings = TofSettings()
    sync: SyncSettings = SyncSettings()
    output: OutputSettings = OutputSettings()
    cloud: CloudSettings = CloudSettings()

    def values(self) -> dict[str, Any]:
        """Every value, by its dotted name."""
        return dict(flatten(self.model_dump()))

    def changes(self) -> dict[str, Any]:
        """Those values that are not the defaults."""
        return {name: value for name, value in self.values().items() if value != FIELDS[name].default}

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with `changes`, given by dotted names, or an error that names the bad one."""
        return updated(self, dict(_as_named_now(*change) for change in changes.items()))


def updated(settings: M, changes: Mapping[str, Any]) -> M:
    """The same for any tree of settings, such as a training recipe."""
    tree = settings.model_dump()
    known = dict(flatten(tree))
    for name, value in changes.items():
        if name not in known:
            suggestion = closest_name(name, known)
            raise AdadsError(f"unknown setting {name!r}" + (f": did you mean {suggestion!r}?" if suggestion else ""))
        *groups, leaf = name.split(".")
        reduce(dict.__getitem__, groups, tree)[leaf] = value
    try:
        return settings.model_validate(tree)
    except ValidationError as error:
        raise AdadsError("; ".join(_explain(problem, known) for problem in error.errors())) from error


def _as_named_now(name: str, value: Any) -> tuple[str, Any]:
    if name not in FORMER_NAMES:
        return name, value
    name, factor = FORMER_NAMES[name]
    return name, round(value * factor, 9) if type(value) in (int, float) else value


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, under dotted names."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def closest_name(name: str, names: Collection[str] = ()) -> str | None:
    """The setting that a misspelt `name` probably means."""
    same_leaf = [known for known in names or FIELDS if known.endswith(f".{name}")]
    return next(iter(same_leaf or difflib.get_close_matches(name, names or FIELDS, n=1, cutoff=0.7)), None)


def limits(name: str) -> tuple[Any, Any] | None:
    """The least and the greatest value of a numeric setting."""
    rules = FIELDS[name].metadata
    return (rules[0].ge, rules[1].le) if rules else None


def _explain(problem: Mapping[str, Any], names: Collection[str]) -> str:
    name = ".".join(part for part in problem["loc"] if isinstance(part, str))
    reason = problem["msg"].removeprefix("Value error, ")
    return f"{name} cannot be {problem['input']!r}: {reason[0].lower()}{reason[1:]}" if name in names else reason


def _fields(group: type[BaseModel]) -> dict[str, Any]:
    return {
        name: _fields(type(field.default)) if isinstance(field.default, BaseModel) else field
        for name, field in group.model_fields.items()
    }


FIELDS: dict[str, FieldInfo] = dict(flatten(_fields(Settings)))
"""Each setting's type, default, range and description, by its dotted name."""

FIXED_ONCE_CONFIGURED = (
    *("model", "device", "backend", "threads", "second_stage", "align", "autostart"),
    *("rgb.reliable", "rgb.transport", "tof.reliable", "tof.transport", "tof.confidence"),
)
"""What the node reads when it loads the model and subscribes. All else can change between frames."""
