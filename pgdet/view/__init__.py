"""Pictures of scans and results: a page, an image or a PLY file. Charts are in :mod:`pgdet.view.plots`."""

from pgdet.view.picture import CastRays, Picture, Spots, TrueBoxes

__all__ = ["CastRays", "Picture", "Spots", "TrueBoxes"]
