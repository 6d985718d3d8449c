"""Where a sampled curve or table is highest, to a fraction of a sample."""

import numpy as np

from adads_ros.maps.arrays import Array


def between_samples(before: Array, top: Array, after: Array) -> Array:
    """How far the summit of the parabola through three samples is from the middle one, which is the highest."""
    return np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-9), -0.5, 0.5)


def peaks(tables: Array) -> tuple[Array, Array]:
    """Of each table [N, rows, columns]: its summit [N, 2], across and down from its middle, and its highest sample."""
    each, inner = np.arange(len(tables)), tables[:, 1:-1, 1:-1]
    rows, columns = np.add(np.unravel_index(inner.reshape(len(tables), -1).argmax(1), inner.shape[1:]), 1)
    top = tables[each, rows, columns]
    across = columns + between_samples(tables[each, rows, columns - 1], top, tables[each, rows, columns + 1])
    down = rows + between_samples(tables[each, rows - 1, columns], top, tables[each, rows + 1, columns])
    return np.stack([across - tables.shape[2] // 2, down - tables.shape[1] // 2], axis=1).astype(np.float32), top


def distances_from(shifts: Array, reach: int) -> Array:
    """Tables [N, rows, columns] of this reach: how far each sample is from one of `shifts` [N, 2]."""
    steps, (across, down) = np.arange(-reach, reach + 1, dtype=np.float32), shifts.T[..., None, None]
    return np.sqrt((steps - across) ** 2 + (steps[:, None] - down) ** 2)
