"""The ``pgdet`` command: arguments and messages."""

from pgdet.cli.entry import main

__all__ = ["main"]
