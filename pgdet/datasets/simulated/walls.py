"""Stretches of wall between openings. A wall stands at x = 0 and faces +x."""

import itertools

from pgdet.datasets.simulated.things import Dice, Part, between

DEEPEST_BAY = 0.2


def flat(start: float, end: float, height: float, skirting: float) -> list[Part]:
    return [Part(0, 0, start, end, 0, height), Part(0.015, 0.015, start, end, 0, skirting)]


def uneven(u: Dice, start: float, end: float, height: float) -> list[Part]:
    """Bays that step back, lean and bulge. Among flat walls alone, a model takes any relief for a door or a curtain."""
    steps = sorted(u(start, end) for _ in u.times((end - start) * u(0, 0.9)))
    parts, last = [], 0.0
    for a, b in itertools.pairwise([start, *steps, end]):
        x = -u.pick(0, 0, u(0.02, 0.08), u(0.05, DEEPEST_BAY))
        form = {"lean": u.gauss(0, 0.04), "bend": u.gauss(0, 0.025), "rumple": u.pick(0, 0, u(0, 0.015))}
        parts += [Part(x, x, a, b, 0, height, **form), Part(*between(last, x), a, a, 0, height)]
        if u.chance(0.25):  # panelling below, or a bulkhead above
            z0, z1 = u.pick((0, u(0.3, 1.3)), (u(0.8, 2.2), height))
            parts.append(Part(x, x + u(0.02, 0.12), a, b, z0, z1))
        last = x
    return [*parts, Part(last, 0, end, end, 0, height)]
