"""Compares the subjects of calls, such as order numbers. Letter case and punctuation never tell two apart."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+")


def subject_key(subject: str) -> str:
    """Return what all spellings of *subject* share. The store keeps the same in the column `subject_keys`."""
    return " ".join(_WORD.findall(subject.lower())) or subject


def subject_keys(subjects: Iterable[str]) -> set[str]:
    return set(map(subject_key, subjects))


def occurs_in(name: str, text: str) -> bool:
    """Whether *name* stands in *text* as whole words, as "1042" and "a1042" do in "A-1042", and "104" does not."""
    wanted, words = "".join(_WORD.findall(name.lower())), _WORD.findall(text.lower())
    edges, joined = {0}, ""
    for word in words:
        joined += word
        edges.add(len(joined))
    return bool(wanted) and any(joined.startswith(wanted, edge) and edge + len(wanted) in edges for edge in edges)
