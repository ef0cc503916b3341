"""gin, made safe for a library: private state, strict overrides, and bindings that can be stored."""

from pgdet.wiring.effects import unread
from pgdet.wiring.session import Overrides, binds_any, configured, part, register_layer
from pgdet.wiring.stored import recording

__all__ = ["Overrides", "binds_any", "configured", "part", "recording", "register_layer", "unread"]
