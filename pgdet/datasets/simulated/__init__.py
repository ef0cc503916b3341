"""Simulated scans of homes and offices, with ScanNet's classes. They need no download and no licence."""

from pgdet.datasets.simulated.scans import SimulatedScans

__all__ = ["SimulatedScans"]
