"""Things of no class, which a detector must learn to pass over."""

from pgdet.datasets.simulated.things import Dice, Group, Part, Thing, block, pedestal


def oddment(u: Dice, size: float) -> Thing:
    """A box, a bag, a bottle or a heap, up to about ``size`` metres across."""
    depth, width, height, style = u(0.3, 1) * size, u(0.3, 1) * size, u(0.15, 1) * size, u.random()
    if style < 0.4:
        return block("box", depth, width, height)
    if style < 0.6:
        return block("vessel", min(depth, 0.2), min(depth, 0.2), height, round=1, taper=u(-0.3, 0.3))
    return block("bag", depth, width, height, soft=size, rumple=size * u(0.02, 0.09), lean=u(-0.3, 0.3) * height)


def screen(u: Dice, width: float) -> Thing:
    foot, height = u(0.05, 0.16), 0.6 * width
    parts = [
        Part(-0.025, 0.025, -width / 2, width / 2, foot, foot + height),
        Part(-0.06, -0.02, -0.04, 0.04, 0, foot + 0.1),
        Part(-0.1, 0.1, -0.12, 0.12, 0, 0.02),
    ]
    return Thing("screen", parts, 0.2, width, foot + height)


def lamp(u: Dice, height: float) -> Thing:
    x = u(0.1, 0.2)
    shade = Part(-x, x, -x, x, height - u(0.16, 0.28), height, round=1, taper=-u(0, 0.4))
    return Thing("lamp", [shade, *pedestal(0.7 * x, height - 0.15, u(0.015, 0.05), 0)], 2 * x, 2 * x, height)


def plant(u: Dice) -> Thing:
    x, height = u(0.2, 0.4), u(0.6, 1.7)
    parts = [Part(-0.14, 0.14, -0.14, 0.14, 0, 0.3, round=1, taper=0.25)]
    for z in (u(0.35, height - 0.1) for _ in range(14)):
        parts.append(
            Part(u(0, 0.1), u(0.5, 1) * x, -0.06, 0.06, z, z + u(0.02, 0.12), 0.05, rumple=0.03, yaw=u(0, 6.3))
        )
    return Thing("plant", parts, 2 * x, 2 * x, height)


def cushion(u: Dice) -> Thing:
    return block("cushion", u(0.12, 0.18), u(0.35, 0.5), u(0.3, 0.45), soft=0.09, lean=-u(0.08, 0.2), rumple=0.01)


def jumble(u: Dice) -> Thing:
    """Bags and boxes on each other, with poles and boards among them."""
    x, y, height, parts = u(0.15, 0.4), u(0.2, 0.6), u(0.4, 1.4), []
    for _ in range(u.randint(3, 8)):
        a, b, top = u(-x, x) * 0.6, u(-y, y) * 0.7, u(0.2, 1) * height
        dx, dy = u.pick((u(0.08, 0.25), u(0.08, 0.25)), (u(0.08, 0.2), u(0.08, 0.3)), (0.03, u(0.03, 0.3)))
        form = {"soft": u.pick(0, 0.1, 0.2), "lean": u(-0.25, 0.25) * top, "rumple": u(0, 0.04), "yaw": u.gauss(0, 0.5)}
        parts.append(Part(a - dx, a + dx, b - dy, b + dy, u.pick(0, max(top - u(0.1, 0.5), 0)), top, **form))
    return Thing("jumble", parts, 2 * x, 2 * y, height)


def ghost(u: Dice) -> Thing:
    """What reflections and faults of tracking leave in the air."""
    return block("ghost", 0.0, u(0.15, 0.7), u(0.15, 0.8), rumple=u(0.03, 0.1), lean=u(-0.4, 0.4), bend=u(-0.2, 0.2))


def on_floor(u: Dice) -> Thing:
    if (style := u.random()) > 0.7:
        return jumble(u)
    return plant(u) if style < 0.08 else lamp(u, u(1.3, 1.8)) if style < 0.16 else oddment(u, u.pick(0.3, 0.45, 0.7))


def on_wall(u: Dice) -> Thing:
    """A board or a screen, a towel or a coat, a dispenser, or a ledge."""
    return u.pick(
        block("board", u(0.015, 0.09), u(0.9, 2.4), u(0.6, 1.2)),
        block("cloth", u(0.05, 0.2), u(0.25, 0.55), u(0.35, 1.0), soft=0.08, rumple=0.015, pleat=0.01),
        block("fitting", u(0.04, 0.2), u(0.1, 0.35), u(0.1, 0.4), soft=u(0, 0.04)),
        block("ledge", u(0.15, 0.3), u(0.5, 1.3), 0.035),
    )


def strewn(u: Dice, depth: float, width: float, z: float, per_square_metre: float) -> Group:
    """Oddments on a top that is centred on the origin."""
    return [
        oddment(u, u.pick(0.15, 0.25, 0.4)).at(u(-0.35, 0.35) * depth, u(-0.42, 0.42) * width, z, u.pick(0, u(0, 3.2)))
        for _ in u.times(depth * width * per_square_metre * u(0, 2))
    ]
