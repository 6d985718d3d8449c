"""A real sensor's frames exactly as `sharpen` gives them to the model, with their truth brought to the same view."""

from functools import partial

import numpy as np

from adads_ros.datasets.frames import Entry, TruthFrame
from adads_ros.decoding.readings import without_junk
from adads_ros.geometry.image_pair import ImagePair
from adads_ros.inference.sharpening import model_input
from adads_ros.maps.arrays import Array, resize_nearest


def as_fed(pair: ImagePair, truth: Array, align: bool = True) -> TruthFrame:
    """`truth` is z in the pair's colour image. It becomes z in the ToF's frame, on the guide."""
    given, z = model_input(pair, align), pair.rig.tof_z(truth)
    if not given.registration.in_place:
        z[[0, -1]] = z[:, [0, -1]] = np.nan  # beyond the colour image, the guide repeats its border
    z = given.registration.to_guide(z)
    z[resize_nearest(np.isinf(pair.cells), *pair.rig.guide.size)] = np.nan  # no depth is published there
    return TruthFrame(given.guide, z, given.cells)


def fed_entry(entry: Entry, align: bool) -> Entry:
    """The same for a data set's frame, whose ToF image has the colour image's view."""
    return entry._replace(reader=partial(_read_as_fed, entry, align))


def _read_as_fed(entry: Entry, align: bool) -> TruthFrame:
    frame = entry.read()
    assert frame.tof is not None
    return as_fed(ImagePair.of_one_view(frame.rgb, without_junk(frame.tof)), frame.truth, align)
