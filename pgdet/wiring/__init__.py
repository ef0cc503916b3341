"""gin, made safe for a library: private state, strict overrides, and bindings that can be stored."""

from pgdet.wiring.effects import unread
from pgdet.wiring.session import Overrides, configured, part, register_layer
from pgdet.wiring.stored import recording

__all__ = ["Overrides", "configured", "part", "recording", "register_layer", "unread"]
