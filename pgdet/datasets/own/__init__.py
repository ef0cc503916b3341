"""A folder of users' own scans, with labelCloud's JSON or tables of boxes."""

from pgdet.datasets.own.scenes import OwnScenes

__all__ = ["OwnScenes"]
