"""Scan and weights files."""

from pgdet.io.scans import read_scan, scan_from_array
from pgdet.io.weights import Weights, read_weights, write_weights

__all__ = ["Weights", "read_scan", "read_weights", "scan_from_array", "write_weights"]
