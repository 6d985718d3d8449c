"""The per-pixel loops of the renderer, compiled by Numba. Cameras look along z with a centred principal point."""

import numpy as np
from numba import njit

NEAR = 0.05
# Columns of the material table.
TINT, PAINT, PAINT_SHARE, RELIEF, RELIEF_HEIGHT, GLOSS, COLUMNS = 0, 3, 4, 5, 6, 7, 8


@njit(cache=True, fastmath=True, inline="always")
def _texel(u: float, v: float, size: int) -> tuple[int, int, float, float]:
    """The cell and the position in it. Tiles repeat mirrored, so that they have no seams."""
    period = 2.0 * (size - 1)
    u = abs(u - period * np.floor(u / period + 0.5)) * 0.9999
    v = abs(v - period * np.floor(v / period + 0.5)) * 0.9999
    return int(v), int(u), v - int(v), u - int(u)


@njit(cache=True, fastmath=True, inline="always")
def _lerp(a: float, b: float, c: float, d: float, down: float, across: float) -> float:
    top, bottom = a + (b - a) * across, c + (d - c) * across
    return top + (bottom - top) * down


@njit(cache=True, fastmath=True, inline="always")
def _sample(tile: np.ndarray, u: float, v: float) -> float:
    y, x, down, across = _texel(u, v, tile.shape[0])
    return _lerp(tile[y, x], tile[y, x + 1], tile[y + 1, x], tile[y + 1, x + 1], down, across)


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_surface(
    buffer: np.ndarray, focal: float, points: np.ndarray, material: int, texels: float, stencil: np.ndarray
) -> None:
    """Rasterise a grid of points into `buffer` [H, W, (1/z, u, v, material)]. An empty stencil cuts nothing."""
    height, width = buffer.shape[:2]
    rows, columns = points.shape[:2]
    across = down = 0.0
    for j in range(columns - 1):
        across += np.sqrt(((points[rows // 2, j + 1] - points[rows // 2, j]) ** 2).sum()) * texels / (columns - 1)
    for i in range(rows - 1):
        down += np.sqrt(((points[i + 1, columns // 2] - points[i, columns // 2]) ** 2).sum()) * texels / (rows - 1)
    for index in range(2 * (rows - 1) * (columns - 1)):
        i, j = divmod(index // 2, columns - 1)
        k = index % 2
        a, b, c = points[i + k, j + k], points[i, j + 1], points[i + 1, j]
        if min(a[2], b[2], c[2]) < NEAR:
            continue
        wa, wb, wc = 1 / a[2], 1 / b[2], 1 / c[2]
        ax, ay = a[0] * wa * focal + width / 2, a[1] * wa * focal + height / 2
        bx, by = b[0] * wb * focal + width / 2, b[1] * wb * focal + height / 2
        cx, cy = c[0] * wc * focal + width / 2, c[1] * wc * focal + height / 2
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-6:
            continue
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, height)):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, width)):
                q = ((x + 0.5 - ax) * (cy - ay) - (cx - ax) * (y + 0.5 - ay)) / area
                r = ((bx - ax) * (y + 0.5 - ay) - (x + 0.5 - ax) * (by - ay)) / area
                if q < -1e-6 or r < -1e-6 or q + r > 1 + 1e-6:
                    continue
                p = 1 - q - r
                w = p * wa + q * wb + r * wc
                if w <= buffer[y, x, 0]:
                    continue
                u = (j + (p * wa * k + q * wb) / w) * across + 37 * material
                v = (i + (p * wa * k + r * wc) / w) * down + 91 * material
                if stencil.size and _sample(stencil, u * 0.6, v * 0.6) < 0.5:
                    continue
                buffer[y, x, 0], buffer[y, x, 1], buffer[y, x, 2], buffer[y, x, 3] = w, u, v, material


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_plane(buffer: np.ndarray, focal: float, axes: np.ndarray, distance: float, material: int) -> None:
    """Draw an endless plane. `axes` holds its two texture directions, in texels a metre, then its normal."""
    height, width = buffer.shape[:2]
    for y in range(height):
        for x in range(width):
            dx, dy = (x + 0.5 - width / 2) / focal, (y + 0.5 - height / 2) / focal
            w = (axes[2, 0] * dx + axes[2, 1] * dy + axes[2, 2]) / distance
            if w > buffer[y, x, 0]:
                buffer[y, x, 0], buffer[y, x, 3] = w, material
                buffer[y, x, 1] = (axes[0, 0] * dx + axes[0, 1] * dy + axes[0, 2]) / w
                buffer[y, x, 2] = (axes[1, 0] * dx + axes[1, 1] * dy + axes[1, 2]) / w


@njit(cache=True, fastmath=True, error_model="numpy")
def dress(
    buffer: np.ndarray, materials: np.ndarray, paint: np.ndarray, relief: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the albedo [H, W, 3] and the embossed depth [H, W]."""
    height, width = buffer.shape[:2]
    albedo, depth = np.empty((height, width, 3), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            u, v, m = buffer[y, x, 1], buffer[y, x, 2], int(buffer[y, x, 3])
            i, j, down, across = _texel(u, v, paint.shape[1])
            n, share = int(materials[m, PAINT]), materials[m, PAINT_SHARE]
            for c in range(3):
                ink = _lerp(
                    paint[n, i, j, c], paint[n, i, j + 1, c], paint[n, i + 1, j, c], paint[n, i + 1, j + 1, c],
                    down, across,
                )  # fmt: skip
                albedo[y, x, c] = (materials[m, TINT + c] * (1 - share) + ink * share) ** 2
            n = int(materials[m, RELIEF])
            bump = _lerp(
                relief[n, i, j], relief[n, i, j + 1], relief[n, i + 1, j], relief[n, i + 1, j + 1], down, across
            )
            depth[y, x] = (1 + bump * materials[m, RELIEF_HEIGHT]) / buffer[y, x, 0]
    return albedo, depth


@njit(cache=True, fastmath=True, inline="always")
def _gentler(before: float, after: float) -> float:
    """Of two one-sided differences, the one that does not cross an edge."""
    return before if abs(before) < abs(after) else after


@njit(cache=True, fastmath=True, error_model="numpy")
def illuminate(
    buffer: np.ndarray, depth: np.ndarray, focal: float, materials: np.ndarray, lamps: np.ndarray, shadow: np.ndarray
) -> np.ndarray:
    """Return [H, W, (key light, fill light, highlight)] for the two `lamps` positions.

    `shadow` is the buffer drawn from the key lamp, along the camera's z, with a focal length of half its width.
    """
    height, width = depth.shape
    light = np.zeros((height, width, 3), np.float32)
    side = shadow.shape[0]
    for y in range(height):
        for x in range(width):
            i, j = min(max(y, 1), height - 2), min(max(x, 1), width - 2)
            z, dx, dy = depth[i, j], (x + 0.5 - width / 2) / focal, (y + 0.5 - height / 2) / focal
            nx = _gentler(z - depth[i, j - 1], depth[i, j + 1] - z) * focal
            ny = _gentler(z - depth[i - 1, j], depth[i + 1, j] - z) * focal
            nz = -z - nx * dx - ny * dy
            length = np.sqrt(nx * nx + ny * ny + nz * nz)
            for lamp in range(2):
                lx, ly, lz = lamps[lamp, 0] - dx * z, lamps[lamp, 1] - dy * z, lamps[lamp, 2] - z
                reach = np.sqrt(lx * lx + ly * ly + lz * lz)
                facing = (nx * lx + ny * ly + nz * lz) / (length * reach)
                if lamp == 1:
                    light[y, x, 1] = (0.5 + 0.5 * facing) ** 2
                elif facing > 0:
                    # The lamp's width, as a jitter that the later downsampling averages.
                    su = (lx / lz + 1) * side / 2 + lamps[2, 0] * ((x * 0.755 + y * 0.570) % 1 - 0.5)
                    sv = (ly / lz + 1) * side / 2 + lamps[2, 0] * ((x * 0.382 + y * 0.293) % 1 - 0.5)
                    if 0 <= su < side and 0 <= sv < side and shadow[int(sv), int(su), 0] * -lz > 1.025:
                        continue
                    mirror = max(lz / reach - 2 * facing * nz / length, 0.0)
                    light[y, x, 0] = facing
                    light[y, x, 2] = materials[int(buffer[y, x, 3]), GLOSS] * mirror**24
    return light
