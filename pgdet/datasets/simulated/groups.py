"""Things that go together. A group for a wall has that wall at x = 0, and the room towards +x."""

import math
from collections.abc import Callable

from pgdet.datasets.simulated import clutter, fixtures, seats, storage
from pgdet.datasets.simulated.things import Design, Dice, Group, Part, Placed, Thing, block, moved, spread

Arrangement = Callable[[Dice], Group]
_QUARTER = math.pi / 2


def laden(u: Dice, placed: Placed, per_square_metre: float = 3.0) -> Group:
    thing, x, y, z, yaw = placed
    return [placed, *moved(clutter.strewn(u, thing.depth, thing.width, thing.height, per_square_metre), x, y, z, yaw)]


def alone(design: Design, load: float = 0.0, turn: float = 0.0) -> Arrangement:
    return lambda u: laden(u, design(u).backed()._replace(yaw=u.gauss(0, turn)), load)


def hung(design: Design) -> Arrangement:
    def hang(u: Dice) -> Group:
        thing = design(u)
        return [thing.backed(z=u(1.25, 1.75) - thing.height / 2)]

    return hang


def row(design: Design, most: int, gap: float = 0.0, turn: float = 0.0) -> Arrangement:
    def line_up(u: Dice) -> Group:
        thing, count = design(u), u.randint(1, most)
        places = spread(count * (thing.width + u(0, gap) + 0.01), count)
        return [thing.backed((a + b) / 2, gap=u(0, gap / 3))._replace(yaw=u.gauss(0, turn)) for a, b in places]

    return line_up


def _drawn_up(u: Dice, chair: Thing, edge: float, y: float, disorder: float) -> Placed:
    """A chair that faces an edge at this x from beyond it, pushed under it or left standing."""
    out = u(-0.12, 0.15) if u.chance(1 - disorder) else u(0.15, 0.6)
    return chair.at(edge + out, y + u.gauss(0, 0.04), 0, math.pi + u.gauss(0, 0.08 + 2 * disorder * max(out, 0.1)))


def seated(design: Design) -> Arrangement:
    def lay(u: Dice) -> Group:
        table, disorder, taken = design(u), u(0, 0.7), u.pick(1, u(0.4, 1))
        chair = (seats.office_chair if u.chance(0.5 if table.width > 2 else 0.15) else seats.side_chair)(u)
        group, pitch = laden(u, table.at(), u.pick(0, 0.5, 2.5)), chair.width + u(0.08, 0.35)
        for quarter in range(4):
            reach, length = (table.width, table.depth) if quarter % 2 else (table.depth, table.width)
            if quarter % 2 == 0 or u.chance(0.6):
                places = spread(length, 1 if quarter % 2 or length == reach else max(int(length / pitch), 1))
                chairs = [_drawn_up(u, chair, reach / 2, (a + b) / 2, disorder) for a, b in places if u.chance(taken)]
                group += moved(chairs, 0, 0, 0, quarter * _QUARTER)
        return group

    return lay


def school_row(u: Dice) -> Group:
    table, chair = (
        storage.table(u, u(0.45, 0.75), u(1.2, 2.4), u(0.71, 0.76)),
        u.pick(seats.side_chair, seats.office_chair)(u),
    )
    places = spread(table.width, int(table.width / 0.68))
    return [table.backed(), *(_drawn_up(u, chair, table.depth, (a + b) / 2, 0.3) for a, b in places if u.chance(0.85))]


def workplace(u: Dice) -> Group:
    desk = storage.desk(u)
    group, y = laden(u, desk.backed(), 4), desk.width / 2
    for a, b in spread(min(desk.width, 1.2), u.pick(1, 1, 2)) if u.chance(0.7) else ():
        group.append(clutter.screen(u, u(0.42, 0.6)).at(u(0.12, 0.25), (a + b) / 2, desk.height, u.gauss(0, 0.2)))
    if u.chance(0.88):
        chair = u.pick(seats.office_chair, seats.office_chair, seats.side_chair)(u)
        group.append(_drawn_up(u, chair, desk.depth, u(-0.3, 0.3) * y, 0.7))
    if u.chance(0.4):
        below = u.pick(storage.bin_(u), block("computer", 0.45, 0.2, 0.43))
        group.append(below.at(desk.depth * u(0.4, 0.8), u.pick(-1, 1) * (y + u.pick(-0.25, 0.05 + below.width / 2))))
    return group


def _beside(u: Dice, main: Thing, design: Design, share: float) -> Group:
    group, stand = [], design(u)
    for side in -1, 1:
        if u.chance(share):
            group += laden(u, placed := stand.backed(side * ((main.width + stand.width) / 2 + u(0.01, 0.15))), 5)
            group += [clutter.lamp(u, u(0.35, 0.7)).at(placed.x, placed.y, stand.height)] * u.chance(0.4)
    return group


def sleeping(u: Dice) -> Group:
    bed = seats.bed(u)
    if bed.width < 1.3 and u.chance(0.6):
        return [bed.at(bed.width / 2, yaw=u.pick(-_QUARTER, _QUARTER))]
    return [bed.backed(), *_beside(u, bed, storage.night_stand, 0.55)]


def lounging(u: Dice) -> Group:
    sofa = seats.sofa(u)
    group = [sofa.backed(), *_beside(u, sofa, storage.end_table, 0.25)]
    for _ in range(u.pick(0, 0, 1, 2, 3)):
        thing = u.pick(clutter.cushion(u), clutter.cushion(u), clutter.oddment(u, 0.45))
        group.append(thing.at(u(0.42, 0.6), u(-0.38, 0.38) * sofa.width, 0.43, u.gauss(0, 0.4)))
    if u.chance(0.65):
        low = u.pick(*[storage.coffee_table] * 5, seats.seat)(u)
        group += laden(u, low.backed(u(-0.2, 0.2), gap=sofa.depth + u(0.2, 0.55) - 0.4 * (sofa.depth > 1.2)), 2)
    return group


def armchairs(u: Dice) -> Group:
    chair, low, start = seats.armchair(u), u.pick(storage.coffee_table, storage.end_table)(u), u(0, 6.3)
    reach, count = (low.width + chair.depth) / 2 + u(0.15, 0.5), u.randint(1, 4)
    ring = [moved([chair.at(-reach, yaw=u.gauss(0, 0.2))], 0, 0, 0, _QUARTER * number)[0] for number in range(count)]
    return moved([*laden(u, low.at(), 1), *ring], 0, 0, 0, u.pick(0, 0, start))


def lobby(u: Dice) -> Group:
    """Sofas and rows of armchairs about a low table."""
    low, chair, sofa = storage.coffee_table(u), seats.armchair(u), seats.sofa(u)
    group = laden(u, low.at(), 0.5)
    for quarter in range(4):
        reach = (low.width if quarter % 2 else low.depth) / 2 + u(0.3, 0.7)
        side = u.pick([sofa.backed()], [sofa.backed()], row(lambda u: chair, 2, 0.15, 0.05)(u), [])
        if side and side[0].thing.depth < 1.2 and (quarter % 2 == 0 or u.chance(0.4)):
            group += moved(
                moved(side, -reach - side[0].thing.depth - 0.3 * (quarter % 2), 0), 0, 0, 0, quarter * _QUARTER
            )
    return group


def closet(u: Dice) -> Group:
    door, count = fixtures.door(u, may_open=True), u.randint(2, 3)
    return [door.at(0, (a + b) / 2) for a, b in spread(count * (door.width + u(0.01, 0.3)), count)]


def television(u: Dice) -> Group:
    stand = storage.cupboard(u, u.pick("garbage bin", "cabinet"), u(0.35, 0.55), u(0.9, 1.8), u(0.4, 0.75), 0.05)
    return [*laden(u, stand.backed(), 2), clutter.screen(u, u(0.7, 1.3)).at(stand.depth / 2, 0, stand.height)]


def worktop(u: Dice, width: float, depth: float, height: float, sink: Thing | None, kind: str) -> Group:
    """A row of cabinets under a top of this kind, which has a hole for the sink."""
    base, x, y = storage.cupboard(u, "cabinet", depth - 0.03, width, height - 0.04, 0.1), depth / 2, width / 2
    top = [Part(-x, x, -y, y, -0.04, 0)]
    group = moved(clutter.strewn(u, depth * 0.7, width, height, 4), depth * 0.35, 0)
    if sink is not None:
        at = u(-1, 1) * max(y - sink.width / 2 - 0.08, 0)
        a, b, c = at - 0.45 * sink.width, at + 0.45 * sink.width, 0.45 * sink.depth
        top = [Part(*plan, -0.04, 0) for plan in ((-x, x, -y, a), (-x, x, b, y), (-x, -c, a, b), (c, x, a, b))]
        body, *rest = base.parts
        shell = (
            body._replace(z1=height - 0.25),
            body._replace(x0=body.x1 - 0.02),
            body._replace(y1=a - 0.03),
            body._replace(y0=b + 0.03),
        )
        base = base._replace(parts=[*shell, *rest])
        group = [placed for placed in group if not a - 0.1 < placed.y < b + 0.1]
        group.append(sink.at(x, at, height + 0.008 - sink.height))
    top += [Part(-x, 0.02 - x, -y, y, 0, u(0.06, 0.12))] * u.chance(0.6)
    if u.chance(0.55):  # Where the ends are built in, all that a scan has of the cabinets is their front.
        front = [part._replace(x0=max(part.x0, x - 0.12)) for part in base.parts if part.x1 > x - 0.11]
        back = [part._replace(x1=min(part.x1, x - 0.12)) for part in base.parts if part.x0 < x - 0.12]
        group.append(base._replace(kind="carcass", parts=back).backed())
        base = base._replace(parts=front)
    return [base.backed(), Thing(kind, top, depth, width, 0.0).backed(z=height), *group]


def kitchen_run(u: Dice, longest: float, with_sink: bool) -> Group:
    width, depth, height = u(0.5, 1) * min(longest, 3.4), u(0.58, 0.68), u(0.86, 0.95)
    sink = fixtures.basin(u, u(0.38, 0.46), u(0.45, 0.82)) if with_sink and width > 1 else None
    group, left, right = worktop(u, width, depth, height, sink, "counter"), -width / 2, width / 2
    side = u.pick(-1, 1)
    if u.chance(0.4):
        oven = block("microwave", u(0.3, 0.42), u(0.45, 0.58), u(0.26, 0.34), soft=0.01)
        group.append(oven.backed(u.pick(-1, 1) * (width - oven.width) / 2, height, 0.05))
    if longest - width > 0.8 and u.chance(0.5):
        stove = storage.cupboard(u, "stove", depth + 0.04, u(0.58, 0.77), height)
        stove.parts.append(
            Part(-depth / 2, 0.08 - depth / 2, -stove.width / 2, stove.width / 2, height, height + u(0.05, 0.22))
        )
        group += laden(u, stove.backed(side * (left - stove.width / 2)), 2)
        left -= stove.width
    if longest - (right - left) > 0.9 and u.chance(0.5):
        fridge = storage.refrigerator(u)
        group.append(fridge.backed(side * (right + fridge.width / 2 + 0.02), gap=0.04))
    if u.chance(0.75):
        upper = storage.cupboard(u, "cabinet", u(0.3, 0.38), (right - left) * u.pick(1, 1, u(0.4, 1)), u(0.55, 0.95))
        group.append(upper.backed(side * (right - upper.width / 2), u(1.33, 1.5)))
    return group


def washing(u: Dice) -> Group:
    if u.chance(0.35):
        return [fixtures.washstand(u).backed()]
    sink = fixtures.basin(u, u(0.3, 0.4), u(0.4, 0.52))
    return worktop(u, u(0.62, 1.4), u(0.48, 0.58), u(0.78, 0.9), sink, u.pick("counter", "top", "top"))


def bathing(u: Dice, width: float) -> Group:
    tub = fixtures.bathtub(u, width)
    group = [tub.backed()] if u.chance(0.8) else [block("tray", tub.depth, width, 0.1, hollow=0.06).backed()]
    if u.chance(0.75):
        drawn, hem = width * u.pick(u(0.2, 0.5), u(0.4, 1)), u(0.08, 0.4)
        cloth = fixtures.curtain(u, "shower curtain", drawn, u(1.85, 2.05) - hem)
        group.append(cloth.at(tub.depth + u(-0.08, 0.06), u.pick(-1, 1) * (width - drawn) / 2, hem))
    return group


def doorway(u: Dice) -> Group:
    if u.chance(0.7):
        return [fixtures.door(u, may_open=True).at()]
    # Open into the room. ScanNet counts a frame as a door too.
    frame, side, angle = fixtures.door(u, may_open=False), u.pick(-1, 1), u(0.9, 1.9)
    leaf = fixtures.door_leaf(u, min(frame.width - 0.14, 0.95), frame.height - 0.08)
    x, y = math.sin(angle) * leaf.width / 2, side * (frame.width / 2 - 0.07 - math.cos(angle) * leaf.width / 2)
    return [frame._replace(parts=frame.parts[:3]).at(), leaf.at(x + 0.03, y, 0, side * angle + math.pi * (side > 0))]


def daylight(u: Dice) -> Group:
    sill, width = u.pick(u(0.7, 1.1), u(0.7, 1.1), u(0.1, 1.6)), u.pick(u(0.6, 1.4), u(1.1, 2.2), u(1.4, 3.6))
    window = fixtures.window(u, width, max(u(1.95, 2.3) - sill, 0.55))
    group = [window.at(z=sill)]
    if u.chance(0.35):
        hem, top = u.pick(u(0.02, 0.15), max(sill - 0.2, 0.05)), sill + window.height + 0.08
        if u.chance(0.6):
            return [fixtures.curtain(u, "curtain", width + u(0.2, 0.6), top - hem).at(u(0.08, 0.16), 0, hem)]
        drawn = width * u(0.2, 0.4)
        group += [
            fixtures.curtain(u, "curtain", drawn, top - hem).at(0.1, side * (width / 2 + 0.15 - drawn / 2), hem)
            for side in (-1, 1)
        ]
    elif sill > 0.8 and u.chance(0.25):
        group.append(storage.radiator(u).backed(gap=0.03))
    return group
