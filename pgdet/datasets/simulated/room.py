"""A room's walls, and finding places in it."""

import math

from pgdet.datasets.simulated import walls
from pgdet.datasets.simulated.things import Dice, Group, Hull, Part, Placed, Thing, block, hull_of, moved

_ATTEMPTS = 12
_OPENINGS = "door", "window"


class Room:
    """It is centred on the origin. Wall ``n`` faces ``n`` quarter turns from +x."""

    def __init__(self, u: Dice, length: float, width: float) -> None:
        self.u, self.size, self.height = u, (length, width), u(2.35, 3.0)
        self.things: Group = []
        self.taken: list[Hull] = []
        self._openings: list[list[Hull]] = [[], [], [], []]

    def wall_length(self, wall: int) -> float:
        return self.size[1 - wall % 2]

    def against_wall(
        self, group: Group, gap: float = 0.08, clearance: float = 0.2, wall: int | None = None, above: float = 0
    ) -> bool:
        """Put a group up to ``gap`` from a wall, with some ``clearance`` in front, if there is a place.

        Later things may stand in front of it up to the height ``above``.
        """
        u, (x0, x1, y0, y1, z0, z1) = self.u, hull_of(group)
        for _ in range(_ATTEMPTS):
            side = u.randrange(4) if wall is None else wall
            slack, x = self.wall_length(side) - (y1 - y0), (u(0, gap) - min(x0, 0)) * (gap > 0)
            if slack < 0 or x + x1 > self.size[side % 2]:
                continue
            y = u.pick(-0.5, 0.5, u(-0.5, 0.5), u(-0.5, 0.5)) * max(slack - u(0, 0.2), 0) - (y0 + y1) / 2
            space = block("space", x1 + clearance, y1 - y0, z1 - max(z0, above)).backed((y0 + y1) / 2, max(z0, above))
            if self._claim(self._at_wall([space], side, x, y)[0].hull):
                self.things += self._at_wall(group, side, x, y)
                own = [
                    each.hull for each in moved(group, 0, y) if each.thing.kind in _OPENINGS and not each.thing.depth
                ]
                self._openings[side] += own
                return True
        return False

    def anywhere(self, group: Group, turn: float = 0.03) -> bool:
        """Put a group on the open floor, at a quarter turn give or take ``turn``."""
        u = self.u
        for _ in range(_ATTEMPTS):
            turned = moved(group, 0, 0, 0, u.randrange(4) * math.pi / 2 + u.gauss(0, turn))
            x0, x1, y0, y1, z0, z1 = hull_of(turned)
            slack_x, slack_y = self.size[0] - (x1 - x0), self.size[1] - (y1 - y0)
            x, y = u.triangular(-0.5, 0.5) * slack_x - (x0 + x1) / 2, u.triangular(-0.5, 0.5) * slack_y - (y0 + y1) / 2
            if min(slack_x, slack_y) > 0 and self._claim((x + x0, x + x1, y + y0, y + y1, z0, z1)):
                self.things += moved(turned, x, y)
                return True
        return False

    def shell(self, crooked: bool) -> Group:
        """The floor, the ceiling, and the walls around their openings."""
        beyond = walls.DEEPEST_BAY * crooked
        x, y = self.size[0] / 2 + beyond, self.size[1] / 2 + beyond
        floor = Thing("floor", [Part(-x - 0.1, x + 0.1, -y - 0.1, y + 0.1, 0, 0)], 0, 0, 0)
        ceiling = Thing("ceiling", [Part(-x, x, -y, y, 0, 0)], 0, 0, 0)
        shell, skirting = [floor.at(), ceiling.at(z=self.height)], self.u.pick(0, self.u(0.07, 0.14))
        for side, openings in enumerate(self._openings):
            end = self.wall_length(side) / 2 + beyond
            parts, start = [], -end
            for _, _, y0, y1, z0, z1 in [*sorted(openings, key=lambda hull: hull[2]), (0, 0, end, end, 0, 0)]:
                if crooked and self.u.chance(0.8):
                    parts += walls.uneven(self.u, start, y0, self.height)
                else:
                    parts += walls.flat(start, y0, self.height, skirting)
                parts += [Part(0, 0, y0, y1, 0, z0), Part(0, 0, y0, y1, min(z1, self.height), self.height)]
                start = y1
            shell += self._at_wall([Thing("wall", parts, 0, 0, 0).at()], side, 0, 0)
        return shell

    def stations(self, count: int) -> list[tuple[float, float]]:
        """Places where someone could stand, or else reach over the furniture."""
        u, tall = self.u, [each.hull for each in self.things if each.z < 1.6 and each.z + each.thing.height > 0.5]
        places = [(u(-0.5, 0.5) * (self.size[0] - 0.6), u(-0.5, 0.5) * (self.size[1] - 0.6)) for _ in range(3 * count)]

        def obstacle(place: tuple[float, float]) -> float:
            x, y = place
            tops = (top for x0, x1, y0, y1, _, top in tall if x0 - 0.1 < x < x1 + 0.1 and y0 - 0.1 < y < y1 + 0.1)
            return max(tops, default=0)

        return sorted(places, key=obstacle)[:count]

    def _at_wall(self, group: list[Placed], side: int, x: float, y: float) -> Group:
        return moved(moved(group, x - self.size[side % 2] / 2, y), 0, 0, 0, side * math.pi / 2)

    def _claim(self, hull: Hull) -> bool:
        x0, x1, y0, y1, z0, z1 = hull
        for a0, a1, b0, b1, c0, c1 in self.taken:
            if x0 < a1 and a0 < x1 and y0 < b1 and b0 < y1 and z0 < c1 and c0 < z1:
                return False
        self.taken.append(hull)
        return True
