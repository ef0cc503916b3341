"""gin, made safe for a library: private state, strict overrides, and bindings that can be stored."""

from pgdet.wiring.effects import unread
from pgdet.wiring.session import Overrides, binds_any, configured, part, register_layer
from pgdet.wiring.stored import is_default, recording

__all__ = ["Overrides", "binds_any", "configured", "is_default", "part", "recording", "register_layer", "unread"]
