"""Objects that a fit can rely on: they cannot be changed once they are built."""

from typing import Any, NoReturn


class Frozen:
    """Refuses assignment. A subclass fills `vars(self)`, and hands out only copies."""

    _instead = "Make a new one."

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"{type(self).__name__}.{name} cannot be changed. {self._instead}")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)
