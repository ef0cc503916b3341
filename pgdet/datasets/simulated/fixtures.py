"""What is built in or hung up: plumbing, doors, windows, curtains and pictures."""

from pgdet.datasets.simulated.things import Dice, Part, Thing, block, sides, spread


def toilet(u: Dice) -> Thing:
    x, y, rim, height = u(0.32, 0.39), u(0.17, 0.2), u(0.38, 0.46), u(0.68, 0.85)
    tank, wide, closed = u(0.17, 0.24) - x, u(0.19, 0.26), u.chance(0.5)
    parts = [
        Part(
            tank + 0.02,
            x,
            -y,
            y,
            rim - u(0.18, 0.26),
            rim,
            round=u(0.8, 1),
            taper=u(0.25, 0.5),
            hollow=0 if closed else 0.17,
        ),
        Part(tank - 0.1, x - u(0.1, 0.2), -0.11, 0.11, 0, rim - 0.15, round=0.6),
        Part(-x, tank + 0.12, -0.13, 0.13, rim - 0.14, rim - 0.01, 0.03),
    ]
    if u.chance(0.8):
        parts.append(Part(-x, tank, -wide, wide, rim - 0.02, height, u(0.015, 0.05), u(0, 0.4), taper=u(0, 0.15)))
        if not closed:
            parts.append(Part(tank + 0.04, tank + 0.07, -y, y, rim, rim + 0.42, 0.1, lean=-0.04))
    else:  # a flush pipe
        parts.append(Part(0.05 - x, 0.11 - x, -0.03, 0.03, rim, height, round=1))
    return Thing("toilet", parts, 2 * x, 2 * wide, height)


def basin(u: Dice, depth: float, width: float) -> Thing:
    """A sink to be let into a top, with its tap. Its height is that of the rim."""
    x, height, rounded = depth / 2, u(0.14, 0.2), u.pick(0.15, 0.3, 1) if width < 0.6 else 0.15
    bowls = spread(width, 1 + (width > 0.68 and u.chance(0.7)))
    parts = [Part(-x, x, a, b, 0, height, round=rounded, taper=0.1, hollow=height - 0.02) for a, b in bowls]
    spout = height + u(0.08, 0.28)
    tap = [Part(-x - 0.04, -x, -0.02, 0.02, height, spout), Part(-x - 0.04, 0.12 - x, -0.02, 0.02, spout - 0.03, spout)]
    return Thing("sink", parts + tap, depth, width, height)


def washstand(u: Dice) -> Thing:
    bowl, top = basin(u, u(0.4, 0.5), u(0.45, 0.62)), u(0.78, 0.9)
    parts = [part._replace(z0=part.z0 + top - bowl.height, z1=part.z1 + top - bowl.height) for part in bowl.parts]
    parts += [Part(-0.15, 0.05, -0.09, 0.09, 0, top - bowl.height, round=0.7)] * u.chance(0.4)
    return bowl._replace(parts=parts, depth=bowl.depth + 0.08, height=top)


def bathtub(u: Dice, width: float) -> Thing:
    height = u(0.36, 0.58)
    return block("bathtub", u(0.7, 0.84), width, height, hollow=height - u(0.04, 0.1), round=u(0, 0.12))


def curtain(u: Dice, kind: str, width: float, height: float) -> Thing:
    part = Part(
        -0.015, 0.015, -width / 2, width / 2, 0, height, pleat=u(0.012, 0.05), rumple=0.008, lean=u(-0.04, 0.04)
    )
    return Thing(kind, [part], 0.12, width, height)


def picture(u: Dice) -> Thing:
    width = u.pick(u(0.2, 0.5), u(0.4, 1.2))
    return block("picture", u(0.02, 0.05), width, min(width * u(0.6, 1.4), 1.0))


def door(u: Dice, may_open: bool) -> Thing:
    """Its origin lies in the wall's face, in the middle of an opening of its width and height."""
    y, height, trim, recess = (
        u.pick(*[u(0.36, 0.5)] * 5, u(0.6, 0.9)),
        u(1.98, 2.15),
        u(0.05, 0.1),
        u.pick(u(0, 0.03), u(0.05, 0.12)),
    )
    proud, hinge, state = u(0.012, 0.03), u.pick(-1, 1), u.random() * may_open
    parts = [
        *sides(-0.14, proud, y + trim, trim, 0, height),
        Part(-0.14, proud, -y - trim, y + trim, height, height + trim),
    ]
    if state < 0.8:
        grip = hinge * (0.08 - y)
        parts.append(Part(-recess, -recess, -y, y, 0, height))
        parts.append(Part(-recess, 0.06 - recess, grip - 0.05, grip + 0.05, 0.95, 1.0))
    return Thing("door", parts, 0.0, 2 * (y + trim), height + trim)


def door_leaf(u: Dice, width: float, height: float) -> Thing:
    handles = Part(-0.07, 0.07, width / 2 - 0.14, width / 2 - 0.04, 0.95, 1.0)
    return Thing("door", [Part(-0.022, 0.022, -width / 2, width / 2, 0.01, height), handles], 0.05, width, height)


def window(u: Dice, width: float, height: float) -> Thing:
    """As :func:`door`. A depth camera does not see glass."""
    y, recess, bar, proud = width / 2, u(0.06, 0.26), u(0.04, 0.08), u.pick(0, 0.02)
    parts = [
        *sides(-recess, proud, y, 0.03, 0, height),
        Part(-recess, proud + u(0, 0.06), -y, y, -0.03, 0.02),
        Part(-recess, proud, -y, y, height - 0.03, height),
    ]
    for a, b in spread(width, max(round(width / u(0.6, 1.3)), 1)):
        parts += [Part(-recess, 0.03 - recess, edge, edge + bar, 0, height) for edge in (a, b - bar)]
    for z in (0, height - bar, *[height * u(0.3, 0.6)] * u.chance(0.5)):
        parts.append(Part(-recess, 0.03 - recess, -y, y, z, z + bar))
    if u.chance(0.6):  # a blind
        x = -recess * u(0.1, 0.8)
        parts.append(
            Part(
                x, x, -y, y, height * u.pick(0, 0, u(0, 0.8)), height, rumple=u(0.002, 0.015), pleat=u.pick(0, 0, 0.015)
            )
        )
    return Thing("window", parts, 0.0, width, height)
