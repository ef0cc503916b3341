"""Points on deformed boxes, and the space that those fill."""

import math

import numpy as np

from pgdet.ops.kernels.jit import inlined, kernel

# A row of `parts` is a Part and then its thing's place.
X0, X1, Y0, Y1, Z0, Z1, SOFT, ROUND, TAPER, LEAN, BEND, HOLLOW, RUMPLE, PLEAT, OWN_YAW, X, Y, Z, YAW = range(19)
FACES = 10  # +x, -x, +y, -y, +z, -z, and the four sides of a basin
VOXEL = 0.04

Vector = tuple[float, float, float]


def face_areas(parts: np.ndarray) -> np.ndarray:
    """(parts, FACES). Undersides near the floor are left out, since no scanner sees them."""
    depth, width, height = (parts[:, X1 : Z1 + 1 : 2] - parts[:, X0 : Z0 + 1 : 2]).clip(min=0).T
    front, side, top, hollow = width * height, depth * height, depth * width, parts[:, HOLLOW]
    raised = parts[:, Z] + parts[:, Z0] > 1.2
    outside = front, front * (depth > 0), side, side, top * ~(raised & (height == 0)), top * raised
    return np.column_stack([*outside, *(0.8 * hollow * length for length in (width, width, depth, depth))])


@inlined
def _wave(turns: float) -> float:
    """Much like a sine, and cheaper."""
    phase = 2 * (turns - math.floor(turns)) - 1
    return 4 * phase * (1 - abs(phase))


@inlined
def ripple(x: float, y: float, z: float) -> float:
    """A smooth, irregular field of about one wave in a unit."""
    return _wave(0.8 * x + 0.5 * z + 0.3 * _wave(0.7 * y)) * _wave(0.9 * y - 0.4 * z + 0.3 * _wave(0.6 * x))


@inlined
def _on_cube(face: int, s: float, t: float) -> tuple[Vector, Vector]:
    sign = 1.0 - 2 * (face % 2)
    if face % 6 < 2:
        return (sign, s, t), (sign, 0.0, 0.0)
    return ((s, sign, t), (0.0, sign, 0.0)) if face % 6 < 4 else ((s, t, sign), (0.0, 0.0, sign))


@inlined
def _on_part(part: np.ndarray, face: int, s: float, t: float) -> tuple[Vector, Vector]:
    """A point and its rough normal, in the frame of the part's thing."""
    (a, b, c), (nx, ny, nz) = _on_cube(face, s, t)
    hx, hy, hz = (part[X1] - part[X0]) / 2, (part[Y1] - part[Y0]) / 2, (part[Z1] - part[Z0]) / 2
    if part[HOLLOW]:
        inner, sunk = 0.86, 0.0
        if face >= 6:
            sunk, nx, ny, nz = (1 - c) / 2, -0.8 * nx, -0.8 * ny, 0.6
            a, b = a * inner * (1 - 0.2 * sunk * sunk), b * inner * (1 - 0.2 * sunk * sunk)
        elif face == 4 and max(abs(a), abs(b)) < inner:
            sunk, a, b = 1.0, 0.8 * a, 0.8 * b
        c = 1 - sunk * part[HOLLOW] / hz if sunk else c
    rise, scale = (c + 1) / 2, 1 - part[TAPER] * (1 - c) / 2
    if part[ROUND]:
        scale *= 1 + part[ROUND] * (max(abs(a), abs(b)) / math.sqrt(a * a + b * b + 1e-9) - 1)
    x, y, z = a * hx, b * hy, c * hz
    if part[SOFT]:
        rx, ry, rz = min(part[SOFT], hx), min(part[SOFT], hy), min(part[SOFT], hz)
        ix, iy, iz = min(max(x, rx - hx), hx - rx), min(max(y, ry - hy), hy - ry), min(max(z, rz - hz), hz - rz)
        nx, ny, nz = (x - ix) / rx, (y - iy) / ry, (z - iz) / rz
        unit = 1 / math.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx * unit, ny * unit, nz * unit
        x, y, z = ix + rx * nx, iy + ry * ny, iz + rz * nz
    x, y, z = x * scale + part[X0] + hx, y * scale + part[Y0] + hy, z + part[Z0] + hz
    x += part[LEAN] * rise + part[BEND] * b * b
    if part[PLEAT]:
        x += part[PLEAT] * _wave(y * (4.5 + 60 * abs(part[LEAN])) + 0.4 * _wave(1.3 * y + 0.15 * z))
    if part[RUMPLE]:
        bump = part[RUMPLE] * 1.5 * ripple(3 * x + part[X], 3 * y + part[Y], 3 * z)
        x, y, z = x + bump * nx, y + bump * ny, z + bump * nz
    return (x, y, z), (nx, ny, nz)


@kernel
def sample(parts: np.ndarray, counts: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Rows of position and normal: ``counts`` (parts, FACES) of them, placed by two ``draws`` each in [-1, 1]."""
    points, row = np.empty((len(draws), 6), np.float32), 0
    for number in range(len(parts)):
        part = parts[number]
        cos, sin = math.cos(part[YAW] + part[OWN_YAW]), math.sin(part[YAW] + part[OWN_YAW])
        for face in range(FACES):
            for _ in range(counts[number, face]):
                (x, y, z), (nx, ny, nz) = _on_part(part, face, np.float64(draws[row, 0]), np.float64(draws[row, 1]))
                points[row, 0], points[row, 1] = part[X] + x * cos - y * sin, part[Y] + x * sin + y * cos
                points[row, 2], points[row, 3] = part[Z] + z, nx * cos - ny * sin
                points[row, 4], points[row, 5] = nx * sin + ny * cos, nz
                row += 1
    return points


@kernel
def fill(parts: np.ndarray, corner: np.ndarray, solid: np.ndarray) -> None:
    """Mark the voxels that the parts fill. Each cell of ``solid`` has a bit for each of 64 heights."""
    for part in parts:
        depth, width, height = part[X1] - part[X0], part[Y1] - part[Y0], part[Z1] - part[Z0]
        if max(depth, width) < 0.1 or min(width, height) <= 0:
            continue
        low, high = part[Z] + part[Z0], part[Z] + part[Z1] - part[HOLLOW]
        first = (
            min(max(int(low / VOXEL + 0.5), 0), 62) if high - low > VOXEL else min(max(int(high / VOXEL - 0.3), 0), 62)
        )
        bits = (1 << min(max(int(high / VOXEL + 0.3), first + 1), 63)) - (1 << first)
        cos, sin = math.cos(part[YAW] + part[OWN_YAW]), math.sin(part[YAW] + part[OWN_YAW])
        share = 1 - max(part[TAPER], 0) / 2
        hx, hy = max(share * depth - VOXEL, 0) / 2, max(share * width - VOXEL, 0) / 2
        middle = (part[X0] + part[X1] + part[LEAN]) / 2 - (VOXEL if depth == 0 else 0)
        across, along = int(2.6 * hx / VOXEL) + 2, int(2.6 * hy / VOXEL) + 2
        for i in range(across):
            for j in range(along):
                a, b = 2 * i / (across - 1) - 1, 2 * j / (along - 1) - 1
                x, y = middle + a * hx + part[BEND] * b * b, (part[Y0] + part[Y1]) / 2 + b * hy
                row = int((part[X] + x * cos - y * sin - corner[0]) / VOXEL)
                column = int((part[Y] + x * sin + y * cos - corner[1]) / VOXEL)
                if (a * a + b * b) * part[ROUND] <= 1 and 0 <= row < solid.shape[0] and 0 <= column < solid.shape[1]:
                    solid[row, column] |= bits
