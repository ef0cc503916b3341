"""What a model knows about its classes."""

import dataclasses
import math

from pgdet.errors import InputError


@dataclasses.dataclass(frozen=True)
class ObjectClasses:
    """Class names, and for a detector each class's typical length, width and height in metres."""

    names: tuple[str, ...]
    mean_sizes: tuple[tuple[float, ...], ...] | None = None

    def __post_init__(self) -> None:
        if not self.names or not all(isinstance(name, str) for name in self.names):
            raise InputError("there must be at least one class, and class names must be text")
        if self.mean_sizes is None:
            return
        sound = all(len(size) == 3 and all(0 < side < math.inf for side in size) for size in self.mean_sizes)
        if len(self.mean_sizes) != len(self.names) or not sound:
            raise InputError(f"the mean sizes must be {len(self.names)} rows of three numbers above 0")

    @classmethod
    def from_table(cls, table: dict[str, tuple[float, ...]]) -> "ObjectClasses":
        return cls(tuple(table), tuple(map(tuple, table.values())))

    def __len__(self) -> int:
        return len(self.names)
