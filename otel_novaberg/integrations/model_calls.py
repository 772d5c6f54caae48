"""What each integration reads in the same way: the tools that a model was offered, and its token counts."""

from collections.abc import Iterable

from otel_novaberg.support.dotted_paths import value_at


def tool_names(definitions: Iterable[object]) -> list[str]:
    """Return the names of tools that are defined in the shapes of the common providers."""
    names = (value_at(value_at(tool, "function") or value_at(tool, "toolSpec") or tool, "name") for tool in definitions)
    return [name for name in names if isinstance(name, str)]


def token_count(value: object) -> int | None:
    """Return *value* if it can be a count of tokens. The bound leaves room for a node's sum."""
    return value if type(value) is int and 0 <= value < 2**28 else None
