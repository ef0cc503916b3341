"""Chairs, sofas and beds."""

from pgdet.datasets.simulated.things import Dice, Part, Thing, between, block, legs, pedestal, sides, spread


def side_chair(u: Dice) -> Thing:
    x, y, seat, height, leg = u(0.2, 0.27), u(0.19, 0.27), u(0.41, 0.5), u(0.74, 1.02), u(0.02, 0.05)
    pad, lean, bend = u(0.025, 0.09), -u(0.02, 0.12), u(0, 0.07)
    parts = [Part(-x, x, -y, y, seat - pad, seat, soft=0.03, round=u.pick(0, u(0, 0.8))), *legs(x, y, seat - pad, leg)]
    back = Part(-x - 0.02, u(0.01, 0.05) - x, -y, y, seat + u.pick(0, u(0, 0.22)), height, 0.03, lean=lean, bend=bend)
    if u.chance(0.25):  # slats under a rail
        slats = [back._replace(y0=a, y1=a + 0.04, z0=seat, bend=0) for a, _ in spread(2 * y + 0.05, u.randint(3, 5))]
        parts += [*slats, back._replace(x0=back.x0 + lean, x1=back.x1 + lean, z0=height - u(0.06, 0.15), lean=0)]
    else:
        parts += [back, *sides(-x, leg - x, y, leg, seat, back.z0 + 0.05)]
    if u.chance(0.3):
        y, arm = y + 0.04, seat + u(0.17, 0.24)
        parts += sides(-x, x, y, 0.05, arm - 0.035, arm) + sides(x - leg, x, y, leg, seat, arm)
    return Thing("chair", parts, 2 * x + 0.08, 2 * y, height)


def office_chair(u: Dice) -> Thing:
    x, y, seat, height = u(0.22, 0.27), u(0.22, 0.28), u(0.43, 0.56), u(0.82, 1.18)
    back = y * u(0.8, 1.02)
    parts = [
        Part(-x, x, -y, y, seat - u(0.06, 0.12), seat, soft=0.05, round=u(0, 0.5)),
        Part(
            -x - 0.06,
            u(-0.02, 0.05) - x,
            -back,
            back,
            seat + u(0, 0.16),
            height,
            u(0.03, 0.1),
            lean=-u(0, 0.14),
            bend=u(0, 0.08),
        ),
        Part(-x - 0.07, -x - 0.03, -0.04, 0.04, seat - 0.1, seat + 0.25),
        *pedestal(u(0.27, 0.34), seat - 0.06, 0.035, 5),
    ]
    if u.chance(0.7):
        y, arm = y + 0.07, seat + u(0.16, 0.25)
        parts += sides(-x * u(0.4, 1), x * u(0.3, 0.8), y, 0.07, arm - 0.04, arm) + sides(
            -0.05, 0.01, y, 0.04, seat - 0.05, arm
        )
    return Thing("chair", parts, 2 * x + 0.14, max(2 * y, 0.56), height)


def _upholstered(kind: str, u: Dice, depth: float, width: float, cushions: int) -> Thing:
    x, y, height, seat = depth / 2, width / 2, u(0.68, 1.0), u(0.38, 0.5)
    foot, soft, rumple = u.pick(0.02, u(0.03, 0.22)), u(0.02, 0.11), u(0, 0.015)
    back, arm = u(0.12, 0.26) * depth - x, u.pick(0, *[u(0.07, 0.3) * depth] * 6)
    parts = [
        Part(-x, x - 0.02, -y, y, foot, seat - 0.12, 0.02),
        Part(-x, back, -y, y, foot, height - u(0, 0.12), soft, bend=u(0, 0.15) * (width < 1.1)),
        *legs(x - 0.03, y - 0.03, foot, 0.05),
    ]
    if arm:
        top = u.pick(min(seat + u(0.1, 0.26), height), seat + u(0.1, 0.2), height - u(0, 0.15))
        parts += sides(-x, x - u(0, 0.12), y, arm, foot, top, soft=soft)
    loose, lean, thick = u.chance(0.75), -u(0.04, 0.16), u(0.1, 0.22)
    for a, b in spread(width - 2 * arm, cushions):
        parts.append(Part(back, x, a, b, seat - 0.15, seat + u(-0.01, 0.01), min(soft, 0.06), rumple=rumple))
        if loose:
            parts.append(Part(back - 0.02, back + thick, a, b, seat - 0.03, height, 0.08, lean=lean, rumple=rumple))
    return Thing(kind, parts, depth, width, height)


def armchair(u: Dice) -> Thing:
    return _upholstered("chair", u, u(0.62, 0.95), u(0.6, 0.95), 1)


def sofa(u: Dice) -> Thing:
    width = u.pick(u(1.15, 1.7), u(1.4, 2.3), u(1.9, 3.0))
    main = _upholstered("sofa", u, u(0.72, 1.05), width, u.pick(1, 2, round(width / 0.7), round(width / 0.7)))
    if width < 2 or u.chance(0.45):
        return main
    # A corner sofa, or one with a long seat.
    reach, side, x = u(0.6, 1.6), u.pick(-1, 1), main.depth / 2
    outer, inner = side * width / 2, side * (width / 2 - main.depth * 0.95)
    wing = [Part(x - 0.05, x + reach, *between(inner, outer), 0.04, u(0.42, 0.48), 0.05)]
    if reach > 0.85:
        wing.append(Part(-x, x + reach, *between(outer - side * u(0.22, 0.35), outer), 0.04, main.height - 0.03, 0.08))
        wing.append(Part(x + reach - 0.2, x + reach, *between(inner, outer), 0.04, u(0.48, 0.66), 0.06))
    parts = [part._replace(x0=part.x0 - reach / 2, x1=part.x1 - reach / 2) for part in main.parts + wing]
    return main._replace(parts=parts, depth=main.depth + reach)


def seat(u: Dice) -> Thing:
    """ScanNet counts ottomans and benches as other furniture, the class of its garbage bins."""
    if u.chance(0.6):
        return block("garbage bin", u(0.4, 0.7), u(0.4, 0.9), u(0.35, 0.46), soft=u(0.02, 0.08), round=u.pick(0, 0, 1))
    x, y, top = u(0.17, 0.25), u(0.5, 0.9), u(0.42, 0.48)
    return Thing(
        "garbage bin",
        [Part(-x, x, -y, y, top - u(0.04, 0.14), top, 0.02), *legs(x, y, top - 0.04, 0.05)],
        2 * x,
        2 * y,
        top,
    )


def stool(u: Dice) -> Thing:
    x, top = u(0.15, 0.2), u(0.45, 0.8)
    return Thing(
        "stool",
        [Part(-x, x, -x, x, top - 0.05, top, round=u.pick(0, 1)), *legs(x, x, top - 0.05, 0.035)],
        2 * x,
        2 * x,
        top,
    )


def bed(u: Dice) -> Thing:
    x, y = u(0.95, 1.1), u.pick(u(0.45, 0.55), u(0.68, 0.82), u(0.7, 1.0))
    top, under, rumple = u.pick(u(0.35, 0.6), u(0.5, 0.75), u(0.55, 0.9)), u.pick(0, u(0.05, 0.3)), u(0.003, 0.035)
    parts = [
        Part(-x, x, -y, y, top - 0.25, top, u(0.04, 0.12), rumple=rumple / 2),
        Part(-x, x - 0.02, 0.02 - y, y - 0.02, under, max(top - 0.22, under + 0.04)),
        *legs(x, y, under, 0.06),
    ]
    if u.chance(0.75):  # a cover that hangs over the sides
        hem = max(top - u(0.2, 0.6), 0.03)
        parts.append(Part(u(-1, 0) * x, x + 0.04, -y - 0.04, y + 0.04, hem, top + u(0.02, 0.08), 0.12, rumple=rumple))
    if u.chance(0.35):  # or lies in a heap
        a, b = u(-0.5, 0.5) * x, u(-0.4, 0.4) * y
        parts.append(
            Part(
                a - u(0.2, 0.5), a + u(0.2, 0.5), b - y / 2, b + y / 2, top - 0.1, top + u(0.08, 0.2), 0.14, rumple=0.04
            )
        )
    for a, b in spread(2 * y - 0.1, 1 + (y > 0.6)):
        if u.chance(0.5):
            parts.append(
                Part(0.05 - x, u(0.4, 0.55) - x, a + 0.04, b - 0.04, top - 0.03, top + u(0.1, 0.22), 0.1, rumple=0.01)
            )
        elif u.chance(0.7):
            parts.append(
                Part(0.2 - x, u(0.35, 0.5) - x, a + 0.04, b - 0.04, top - 0.03, top + u(0.25, 0.42), 0.1, lean=-0.17)
            )
    height = top + u(0.15, 0.7) * u.chance(0.65)
    parts.append(Part(-x - 0.06, -x, -y, y, u.pick(0, top - 0.2), height, 0.02))
    if u.chance(0.25):
        parts.append(Part(x, x + 0.05, -y, y, under, top + u(-0.05, 0.25)))
    return Thing("bed", parts, 2 * x + 0.12, 2 * y + 0.06, max(height, top + 0.2))
