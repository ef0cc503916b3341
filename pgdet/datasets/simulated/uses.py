"""How a room is furnished for each use."""

from collections.abc import Callable

from pgdet.datasets.simulated import clutter, fixtures, groups, seats, storage
from pgdet.datasets.simulated.groups import Arrangement, alone, hung, row, seated
from pgdet.datasets.simulated.room import Room
from pgdet.datasets.simulated.things import Dice, block


def _along_walls(room: Room, *wishes: tuple[Arrangement, float]) -> None:
    """Each arrangement, about so many times. One that finds no place may yet stand free."""
    for arrange, expected in wishes:
        for _ in room.u.times(expected):
            group = arrange(room.u)
            if (room.u.chance(0.06) or not room.against_wall(group)) and room.u.chance(0.5):
                room.anywhere(group)


def _in_the_open(room: Room, *wishes: tuple[Arrangement, float]) -> None:
    for arrange, expected in wishes:
        for _ in room.u.times(expected):
            room.anywhere(arrange(room.u), room.u.pick(0.02, 0.02, 0.02, 0.5))


def _bedroom(room: Room) -> None:
    _along_walls(room, (groups.sleeping, 1.2), (groups.workplace, 0.7), (alone(storage.dresser, 4), 0.5))
    _along_walls(room, (alone(storage.cabinet, 2), 0.5), (alone(storage.shelves, 3), 0.4), (groups.television, 0.2))
    _along_walls(room, (alone(seats.armchair, turn=0.4), 0.2), (groups.lounging, 0.1))


def _living_room(room: Room) -> None:
    _along_walls(room, (groups.lounging, 1.6), (groups.television, 0.6), (alone(seats.armchair, turn=0.4), 0.9))
    _in_the_open(room, (seated(storage.dining_table), 0.4), (groups.lounging, 0.45), (alone(seats.seat), 0.3))
    _in_the_open(room, (alone(storage.bar_table, 3), 0.15))
    _along_walls(room, (row(storage.shelves, 2), 0.6), (alone(storage.cabinet, 3), 0.5), (groups.workplace, 0.2))
    _along_walls(room, (alone(storage.end_table, 4), 0.4))


def _kitchen(room: Room) -> None:
    u = room.u
    for number in range(u.pick(1, 2, 2, 3)):
        room.against_wall(groups.kitchen_run(u, max(room.size) * u(0.6, 1), with_sink=number == 0), 0, 0.02)
    if not any(placed.thing.kind == "refrigerator" for placed in room.things):
        _along_walls(room, (alone(storage.refrigerator, 1.5), 0.85))
    _in_the_open(room, (seated(storage.dining_table), 0.7), (row(seats.stool, 3, 0.3), 0.2))
    _in_the_open(room, (lambda u: groups.worktop(u, u(1, 2.2), u(0.6, 0.9), u(0.88, 1.05), None, "counter"), 0.2))


def _studio(room: Room) -> None:
    _along_walls(room, (groups.sleeping, 0.8))
    _kitchen(room)
    _living_room(room)


def _bathroom(room: Room) -> None:
    u, short = room.u, int(room.size[1] > room.size[0])
    if u.chance(0.7):
        room.against_wall(groups.bathing(u, min(min(room.size) - 0.01, u(1.5, 1.8))), 0, 0.02, short + u.pick(0, 2))
    for _ in u.times(1.05):
        room.against_wall([fixtures.toilet(u).backed()], 0.06)
    room.against_wall(groups.washing(u), 0, 0.1)


def _office(room: Room) -> None:
    area = room.size[0] * room.size[1]
    _along_walls(room, (groups.workplace, area / 7), (row(storage.shelves, 3), 0.8), (row(storage.cabinet, 3), 1.0))
    _in_the_open(room, (seated(storage.dining_table), 0.3), (alone(seats.office_chair, turn=2), 0.8))
    _along_walls(room, (row(seats.side_chair, 3, 0.3, 0.15), 0.5), (groups.lounging, 0.15))


def _meeting_room(room: Room) -> None:
    for _ in range(4):
        if room.anywhere(seated(storage.meeting_table)(room.u), 0.02):
            break
    chair = room.u.pick(seats.side_chair, seats.office_chair)
    _along_walls(
        room, (row(chair, 5, 0.25, 0.2), 1.0), (alone(storage.cabinet, 2), 0.4), (alone(storage.dining_table, 1), 0.3)
    )


def _hall(room: Room) -> None:
    """A classroom, a canteen, a lobby or a library."""
    u, area = room.u, room.size[0] * room.size[1]
    style = u.pick(
        groups.school_row,
        seated(storage.dining_table),
        groups.armchairs,
        groups.lobby,
        groups.lobby,
        row(storage.shelves, 4),
    )
    _in_the_open(room, (style, area / u(6, 12)), (groups.lounging, 0.3), (seated(storage.dining_table), 0.5))
    _along_walls(room, (row(u.pick(seats.armchair, seats.side_chair), 4, 0.3, 0.1), 1), (groups.lounging, 0.5))


def _passage(room: Room) -> None:
    _along_walls(room, (alone(storage.cabinet, 2), 0.3), (alone(seats.seat), 0.2))


_Range = tuple[float, float]
# How often each use is, and the range of a room's length and width.
_USES: dict[Callable[[Room], None], tuple[float, _Range, _Range]] = {
    _bedroom: (17, (3.2, 6), (2.8, 4.6)),
    _living_room: (16, (4, 7.5), (3.2, 5.5)),
    _kitchen: (11, (2.8, 6), (2.2, 4.5)),
    _studio: (10, (6, 8.5), (4.5, 7)),
    _bathroom: (14, (2, 3.6), (1.5, 2.5)),
    _office: (13, (3.2, 7.5), (2.8, 5.5)),
    _meeting_room: (9, (4.5, 8.5), (3.4, 6)),
    _hall: (12, (5, 9), (4, 7.5)),
    _passage: (3, (3, 8), (1.4, 4)),
}


def furnished(u: Dice, door_rate: float, use: Callable[[Room], None] | None = None) -> Room:
    """A room for this use, or for any. The usual number of doors is multiplied by ``door_rate``."""
    use = use or u.choices(list(_USES), [share for share, *_ in _USES.values()])[0]
    room = Room(u, *u.sample([u(*side) for side in _USES[use][1:]], 2))
    around, wet = 2 * sum(room.size), use is _bathroom
    for _ in u.times(0.8 * (not wet)):  # pillars, chimneys, built-in corners and stubs of walls
        depth, width = u.pick(
            (u(0.1, 0.5), u(0.3, 1.2)), (u(0.15, 0.3) * min(room.size), u(0.6, 1.8)), (u(0.5, 1.3), 0.12)
        )
        room.against_wall([block("wall", depth, width, room.height).backed()], 0, 0)
    for _ in u.times(0 if wet else door_rate * (0.4 + around / 35)):
        room.against_wall(groups.doorway(u), 0, 0.3)
    for _ in u.times(0.1 if wet else around / 16):
        room.against_wall(groups.daylight(u), 0, 0.01, above=1.4)
    for _ in u.times(door_rate * 0.15 * (not wet)):
        room.against_wall(groups.closet(u), 0, 0.2)
    use(room)
    for _ in u.times(door_rate * wet):
        room.against_wall(groups.doorway(u), 0, 0.05)
    mess = u.pick(0.2, 1, 1.5, 3.5)
    _along_walls(
        room,
        (row(storage.bin_, u.pick(1, 1, 2), 0.1, 0.1), 0.9),
        (alone(clutter.on_floor, turn=0.4), mess * around / 8),
    )
    _in_the_open(room, (alone(clutter.on_floor, turn=2), mess / 2))
    for design, expected in (fixtures.picture, u.pick(0, 0, 1, 3)), (clutter.on_wall, around / 7):
        for _ in u.times(expected):
            room.against_wall(hung(design)(u), 0, 0.01)
    for _ in u.times(mess):
        x, y = (u(-0.6, 0.6) * side for side in room.size)
        room.things.append(clutter.ghost(u).at(x, y, u.pick(u(-0.6, 0), u(0, 2)), u(0, 6.3)))
    return room


def vacant(u: Dice) -> Room:
    return Room(u, u(2, 7), u(2, 7))


def side_room(u: Dice, door_rate: float) -> Room:
    return furnished(u, door_rate, u.pick(_bathroom, _bathroom, _bathroom, _bedroom, _kitchen))
