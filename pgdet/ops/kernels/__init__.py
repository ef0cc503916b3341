"""Numba kernels on NumPy arrays. They check nothing: their callers do."""
