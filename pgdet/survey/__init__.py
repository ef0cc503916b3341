"""From a scan as users have it to what models take: upright, in metres, room-sized and of even density."""

from pgdet.survey.density import even_out
from pgdet.survey.frame import Frame
from pgdet.survey.room import Room, Scan, upright
from pgdet.survey.tiling import Tile, Tiling
from pgdet.survey.up_axis import UnsettledFrameError

__all__ = ["Frame", "Room", "Scan", "Tile", "Tiling", "UnsettledFrameError", "even_out", "upright"]
