"""The errors that callers can catch. Each message says what to change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

FULL_DISK = (
    "The disk is full, and deleting rows needs room too, as ClickHouse writes their files anew. Free some space "
    "outside "
    "the store, or enlarge the disk. Then `otel-novaberg retention --days N --apply` can shorten the period."
)


class NovabergError(Exception):
    """The base of every error that this package raises on purpose."""


class UsageError(NovabergError, ValueError):
    """A call, a setting or a profile is wrong."""


class StoreError(NovabergError):
    """The store refused a request or cannot be used."""


class StoreUnavailable(StoreError):
    """The store did not answer. The same request may succeed later."""


class ReplyHeld(NovabergError):
    """The guard has held back a typed output, which no sentence can replace. The message is the facts, for the user."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap an import, so that a package which is missing or too old raises an error that says what to install."""
    try:
        yield
    except ImportError as error:
        if not error.name or error.name.startswith("otel_novaberg"):
            raise
        if not isinstance(error, ModuleNotFoundError):
            raise UsageError(f"This needs a newer release of {error.name.partition('.')[0]}. Upgrade it.") from error
        raise UsageError(f"This needs {error.name}. Install otel-novaberg with the extra [{extra}].") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest of *known*, or all of them."""
    options = list(known)
    if nearest := get_close_matches(word.lower(), options, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Use one of: {', '.join(options)}."
