"""The words in which people ask about a pipeline."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from otel_novaberg.model.part import Part


class Term(Part):
    """German and English words for a node, a key, or some of a key's values."""

    node: str | None = None
    key: str | None = None
    values: Sequence[str] = ()
    de: Sequence[str] = ()
    en: Sequence[str] = ()
    # Something that happens, such as an objection. An answer calls it by its first word, after "keine" or "no".
    event: bool = False
    # For a node that runs only when needed: the node whose row shows that it was not needed.
    witness: str | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.node or self.key):
            raise ValueError("a term needs a node or a key")
        if self.values and not self.key:
            raise ValueError("values need their key")
        if not (self.de or self.en):
            raise ValueError("a term needs words, under de or en")
        return self


class Vocabulary(Part):
    """What a question may call the profile's nodes, keys and values, beyond their own names."""

    terms: Sequence[Term] = ()
    # The keys that answer "Why were you so reserved?". Left out, they are the dimensions.
    manner: Sequence[str] = ()
    # Keys whose values are everyday words, and so count only beside the key: "rain" alone is the weather.
    needs_key: Sequence[str] = ()
