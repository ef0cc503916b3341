"""Tables, desks, cabinets and shelves."""

from pgdet.datasets.simulated.things import Dice, Part, Thing, between, block, legs, pedestal, sides, spread


def table(u: Dice, depth: float, width: float, height: float, rounded: bool = False) -> Thing:
    x, y, under = depth / 2, width / 2, height - u(0.025, 0.06)
    parts = [Part(-x, x, -y, y, under, height, round=1 if rounded else u.pick(0, 0, 0, u(0, 0.5)))]
    inset, style = u(0, 0.1) + 0.3 * min(x, y) * rounded, u.random()
    if style < (0.55 if rounded else 0.15) and y < 0.8:
        parts += pedestal(0.6 * min(x, y), under, u(0.035, 0.1), u.pick(0, 4))
    elif style > 0.85 and height < 0.6:  # a chest or a drum
        parts.append(parts[0]._replace(z0=u(0, 0.1), taper=u(0, 0.15)))
    elif style < 0.3:
        parts += sides(inset - x, x - inset, y * u(0.6, 1), u(0.03, 0.1), 0, under)
    else:
        parts += legs(x - inset, y - inset, under, u(0.03, 0.08))
        if u.chance(0.5):
            parts.append(Part(inset - x, x - inset, inset - y, y - inset, under - u(0.05, 0.12), under))
        if height < 0.65 and u.chance(0.4):
            parts.append(Part(inset - x, x - inset, inset - y, y - inset, 0.12, 0.15))
    return Thing("table", parts, depth, width, height)


def dining_table(u: Dice) -> Thing:
    depth, height = u(0.7, 1.25), u.pick(*[u(0.7, 0.79)] * 9, u(0.85, 1.05))
    return (
        table(u, depth, depth, height, u.chance(0.7)) if u.chance(0.3) else table(u, depth * 0.9, u(1.1, 2.1), height)
    )


def bar_table(u: Dice) -> Thing:
    return table(u, u(0.4, 0.7), u(1.0, 2.6), u(0.75, 1.12))


def meeting_table(u: Dice) -> Thing:
    return table(u, u(0.9, 1.6), u(2.0, 4.8), u(0.71, 0.77), u.chance(0.15))


def coffee_table(u: Dice) -> Thing:
    depth = u(0.45, 0.9)
    return table(u, depth, u.pick(depth, u(0.85, 1.35), u(0.85, 1.35)), u(0.35, 0.52), u.chance(0.25))


def end_table(u: Dice) -> Thing:
    depth = u(0.38, 0.65)
    return table(u, depth, depth * u(0.9, 1.2), u(0.42, 0.68), u.chance(0.3))


def desk(u: Dice) -> Thing:
    x, y, height = u(0.28, 0.42), u(0.5, 1.0), u(0.71, 0.8)
    under = height - u(0.025, 0.05)
    parts = [Part(-x, x, -y, y, under, height)]
    parts += (
        sides(-x, x - 0.02, y, 0.03, 0, under) if u.chance(0.55) else legs(x - 0.02, y - 0.02, under, u(0.035, 0.07))
    )
    for side in u.pick((), (), (1,), (-1,), (1, -1)):
        parts.append(Part(-x, x - 0.03, *between(side * y, side * (y - u(0.33, 0.45))), u(0, 0.2), under))
    if u.chance(0.4):
        parts.append(Part(-x, 0.02 - x, -y, y, u(0.1, 0.4), under))
    if u.chance(0.1):  # a hutch
        top = height + u(0.5, 0.8)
        parts += [
            *sides(-x, 0.28 - x, y, 0.025, height, top),
            *(Part(-x, 0.28 - x, -y, y, z - 0.03, z) for z in (top, top - 0.28)),
        ]
    return Thing("desk", parts, 2 * x, 2 * y, height)


def cupboard(u: Dice, kind: str, depth: float, width: float, height: float, plinth: float = 0.0) -> Thing:
    """With doors or drawers that stand out a little, and their handles."""
    x, y, drawers = depth / 2, width / 2, u.chance(0.4) and height < 1.5
    parts = [Part(-x, x - 0.02, -y, y, plinth, height), Part(-x, x - 0.08, -y, y, 0, plinth + 0.01)]
    for a, b in spread(width, max(round(width / u(0.4, 0.7)), 1)):
        for low, high in spread(height - plinth, max(round(height / 0.28), 1) if drawers else 1):
            low, high = (z + (height + plinth) / 2 for z in (low, high))
            parts.append(Part(x, x, a + 0.015, b - 0.015, low + 0.015, high - 0.015))
            parts.append(Part(x + 0.025, x + 0.025, (a + b) / 2 - 0.05, (a + b) / 2 + 0.05, high - 0.1, high - 0.07))
    return Thing(kind, parts, depth, width, height)


def cabinet(u: Dice) -> Thing:
    sizes = (
        (u(0.45, 0.7), u(0.38, 0.5), u(0.55, 1.4)),
        (u(0.35, 0.6), u(0.7, 1.9), u(0.65, 1.15)),
        (u(0.38, 0.65), u(0.7, 1.6), u(1.5, 2.35)),
    )
    return cupboard(u, "cabinet", *u.pick(*sizes), u(0, 0.1))


def dresser(u: Dice) -> Thing:
    return cupboard(u, "dresser", u(0.42, 0.55), u(0.75, 1.5), u(0.75, 1.25), u(0.03, 0.15))


def night_stand(u: Dice) -> Thing:
    return cupboard(u, "night stand", u(0.35, 0.5), u(0.38, 0.6), u(0.48, 0.72), u(0.03, 0.2))


def refrigerator(u: Dice) -> Thing:
    small = u.chance(0.2)
    x, y, height = (
        (u(0.22, 0.28), u(0.22, 0.28), u(0.6, 0.9)) if small else (u(0.32, 0.42), u(0.3, 0.46), u(1.45, 1.85))
    )
    split, grip, soft = height * u.pick(0.02, 0.33, 0.68), u.pick(-y + 0.06, 0, y - 0.06), u(0.01, 0.04)
    parts = [
        Part(-x, x - 0.06, -y, y, 0.02, height),
        Part(x - 0.08, x, -y, y, 0.03, split + 0.03, soft),
        Part(x - 0.08, x, -y, y, split + 0.045, height, soft),
        Part(x + 0.01, x + 0.05, grip - 0.02, grip + 0.02, height * u(0.35, 0.5), height * u(0.75, 0.9)),
    ]
    return Thing("refrigerator", parts, 2 * x, 2 * y, height)


def shelves(u: Dice) -> Thing:
    """With books they are a bookshelf. Other shelves are no class."""
    x, y, height, books = (
        u(0.13, 0.22),
        u.pick(u(0.3, 0.5), u(0.4, 1.3)),
        u.pick(u(0.8, 1.4), u(1.6, 2.2)),
        u.chance(0.7),
    )
    parts = sides(-x, x, y, 0.025, 0, height) + [Part(-x, 0.015 - x, -y, y, 0, height)] * u.chance(0.75)
    count = max(round(height / u(0.3, 0.42)), 2)
    pitch, full = (height - 0.06) / count, u(0.55, 1) if books else u(0.1, 0.6)
    for level in (0.06 + pitch * number for number in range(count + 1)):
        parts.append(Part(-x, x, -y, y, level - 0.025, level))
        for a, b in spread(2 * y - 0.05, round(y / 0.14)) if level < height - 0.1 else ():
            if u.chance(full):
                front, top = x - u(0, 0.1), level + pitch * (u(0.55, 0.88) if books else u(0.2, 0.8))
                parts.append(Part(front - 0.16, front, a, b - u(0, 0.12) * (not books), level, top, rumple=0.006))
    return Thing("bookshelf" if books else "shelves", parts, 2 * x, 2 * y, height)


def bin_(u: Dice) -> Thing:
    depth, height = u.pick((u(0.2, 0.33), u(0.26, 0.45)), (u(0.22, 0.34), u(0.3, 0.5)), (u(0.3, 0.58), u(0.55, 0.95)))
    rounded, hollow = u.pick(u(0, 0.4), u(0, 0.4), 1), u(0.25, 0.9) * height * u.chance(0.7)
    width = depth * (1 if rounded == 1 else u(1, 1.5))
    return block(
        "garbage bin", depth, width, height, round=rounded, taper=u(0, 0.25), hollow=hollow, rumple=u(0, 0.008)
    )


def radiator(u: Dice) -> Thing:
    return block("garbage bin", u(0.1, 0.24), u(0.6, 1.6), u(0.5, 0.8), pleat=u(0, 0.012), soft=0.02)
