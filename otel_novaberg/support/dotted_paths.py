"""Reads values by dotted paths from the host's state, which may be made of mappings, objects and lists."""

from collections.abc import Iterator, Mapping
from typing import Any

MISSING: Any = object()
CONFIG_PREFIX = "config."


def value_at(value: Any, path: str, default: Any = None) -> Any:
    """Follow a dotted *path* through mappings, attributes and list indexes. Whatever fails gives *default*."""
    if type(value) is dict and "." not in path:
        return value.get(path, default)
    try:
        for part in path.split("."):
            if isinstance(value, Mapping):
                # `get`, since indexing would add the key to a defaultdict.
                value = value.get(part, MISSING)
            elif isinstance(value, list | tuple) and part.lstrip("-").isdigit():
                value = value[int(part)]
            elif value is None or isinstance(value, str):
                return default
            else:
                value = getattr(value, part)
            if value is MISSING:
                return default
    except Exception:
        return default
    return value


def as_mapping(state: Any) -> Mapping[str, Any]:
    """Return a view of a state's top level, be it a mapping, a dataclass or a pydantic model."""
    return state if isinstance(state, (dict, Mapping)) else _Attributes(state)


class _Attributes(Mapping[str, Any]):
    def __init__(self, state: object) -> None:
        self._state = state

    def __getitem__(self, key: str) -> Any:
        if (value := value_at(self._state, key, MISSING)) is MISSING:
            raise KeyError(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(getattr(self._state, "__dict__", ()))

    def __len__(self) -> int:
        return sum(1 for _ in self)
