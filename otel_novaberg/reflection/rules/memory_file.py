"""Writes and parses MEMORY.md: a task list with one rule a line, and a section for each scope."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules.habits import WHEN
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Scope
from otel_novaberg.reflection.wording import LEFT_OUT, in_each_language
from otel_novaberg.support.text import read_text

MAX_BYTES = 4 * MIB

_INTRODUCTION = """\
# Memory

<!--
Edit a rule's words or its strength. Untick or delete a line to stop the rule, and tick it to resume.
Add a habit as a line of its own: "- When I ask for code, then leave out the preamble".
Keep the comments. Read this file back with `otel-novaberg intentions import MEMORY.md`.
-->
"""
_FOOTER = "<!-- otel-novaberg memory "

_HEADING = re.compile(r"#+ ?(?:(pair|project|global)\b)?", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,4}[.)]) ")
_BOX = re.compile(r"\[( ?[xX]? ?)\] ")
_MARK = re.compile(r"(?<!\\)<!-- ?(habit|intention) ([0-9a-f]{12}) r([0-9]{1,9})(?:, [a-z ,]{1,80})? ?-->")
_STRENGTH = re.compile(r"\((?:strength|stärke):? ?([^()]{0,20})\)$", re.IGNORECASE)
_THEN = (re.compile(r",? (?:then|dann) ", re.IGNORECASE), re.compile(": "), re.compile(" (?:[-–—→]|->|=>) "))


@dataclass(frozen=True, kw_only=True)
class RuleLine:
    """One rule as the file has it. What the line does not say is None."""

    number: int
    scope: Scope | None  # of its section
    text: str
    ticked: bool | None
    strength: float | None
    is_habit: bool | None
    key: str | None
    revision: int | None

    def spells(self, rule: Intention) -> bool:
        return self.text in sentences(rule).values()


@dataclass(frozen=True, kw_only=True)
class Export:
    """The footer that lists the exported rules. It comes last, so that a truncated file stops no rule."""

    pair: Pair | None
    project: str
    keys: tuple[str, ...]

    def is_for(self, pair: Pair | None, project: str | None) -> bool:
        """Whether it agrees with the pair and the project, as far as they are named."""
        return pair in (None, self.pair or pair) and project in (None, "", self.project)


@dataclass(frozen=True, kw_only=True)
class MemoryFile:
    lines: Sequence[RuleLine]
    export: Export | None
    prose: Sequence[int]  # the numbers of the lines that are no rules


_EXPORT = TypeAdapter(Export)


def render(
    rules: Sequence[Intention], pair: Pair | None, project: str, language: str, left_out: Container[str] = ()
) -> str:
    titles = {Scope.PROJECT: f"Project {project}", Scope.GLOBAL: "Global"}
    if pair:
        titles = {Scope.PAIR: f"Pair {pair.user_id}/{pair.character_id}", **titles}
    parts = [_INTRODUCTION]
    for scope, title in titles.items():
        own = sorted((rule for rule in rules if rule.scope is scope), key=lambda rule: (-rule.strength, rule.id))
        parts.append(f"## {_escaped(title)}\n")
        if own:
            parts.append("".join(_line(rule, language, rule.id in left_out) for rule in own))
    export = json.dumps({"pair": pair, "project": project, "keys": [rule.key for rule in rules]}, separators=(",", ":"))
    # Spelled as JSON escapes, no id can end the comment or be broken over lines.
    parts.append(_FOOTER + re.sub("[<> ]", lambda sign: f"\\u{ord(sign[0]):04x}", export) + " -->\n")
    return "\n".join(parts)


def sentences(rule: Intention) -> dict[str, str]:
    """Return the ways in which a line spells *rule*, by language."""
    spelled = in_each_language("habit_in_file", when=rule.when, then=rule.then)
    return {language: " ".join((text if rule.when else rule.text).split()) for language, text in spelled.items()}


def split_habit(text: str, when: str | None = None) -> tuple[str, str] | None:
    """Split "When X, then Y" into X and Y. If X begins with the habit's former *when*, that part is not split."""
    if not (opening := WHEN.match(text)):
        return None
    rest = text[opening.end() :]
    start = len(when) if when and rest.startswith(when) else 0
    found = next(filter(None, (then.search(rest, start) for then in _THEN)), None)
    return (rest[: found.start()], rest[found.end() :]) if found else None


def write(path: Path, data: bytes) -> None:
    """Write an export that only its owner can read. It replaces an earlier export, but no other file."""
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{path} is a folder. Name a file." if path.is_dir() else f"There is no {path.parent}.")
    if path.is_file() and path.stat().st_size and _FOOTER not in read_text(path, MAX_BYTES):
        raise UsageError(f"{path} exists, and is no export of these rules. Name another file.")
    path.touch(mode=0o600)
    path.write_bytes(data)


def read(path: Path, encoding: str | None = None) -> MemoryFile:
    lines, prose, export, scope = [], [], None, None
    for number, block in _blocks(read_text(path, MAX_BYTES, encoding=encoding)):
        if block.startswith(_FOOTER):
            export = _export(block, number)
        elif heading := _HEADING.match(block):
            scope = Scope(heading[1].lower()) if heading[1] else scope
        elif _BULLET.match(block) or WHEN.match(block) or _MARK.search(block):
            lines.append(_parsed(block, number, scope))
        elif not block.startswith("<!--"):
            prose.append(number)
    if not lines and not export:
        raise UsageError(f'{path} holds no rule. A rule is a line such as "- When X, then Y".')
    return MemoryFile(lines=lines, export=export, prose=prose)


def _line(rule: Intention, language: str, is_left_out: bool) -> str:
    note = f", {LEFT_OUT}" if is_left_out else ""
    mark = f"<!-- {'habit' if rule.category == HABIT else 'intention'} {rule.key} r{rule.revision}{note} -->"
    text = _escaped(sentences(rule)[language])
    return f"- [{'x' if rule.active else ' '}] {text} (strength {rule.strength:g}) {mark}\n"


def _escaped(text: str) -> str:
    """Escape *text* so that Markdown makes no link, image or HTML of it."""
    return re.sub(r"[\\<\[]", r"\\\g<0>", " ".join(text.split()))


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Yield each heading, comment, list item and paragraph as one line, since editors wrap them."""
    start, parts, in_comment = 0, list[str](), False
    for number, raw in enumerate([*text.splitlines(), ""], 1):
        line = " ".join(raw.split())
        indented = raw[:1].isspace()
        opens = not line or _BULLET.match(line) or (not indented and _opens_a_block(line))
        if parts and not in_comment and (opens or _is_complete_block(parts)):
            yield start, " ".join(parts)
            parts = []
        if line:
            start = start if parts else number
            parts.append(line)
            in_comment = parts[0].startswith("<!--") and "-->" not in line
    if in_comment:
        raise UsageError(f"Line {start}: this comment has no end. Close it with -->.")


def _opens_a_block(line: str) -> bool:
    return line.startswith(("#", "<!--", "When ", "Wenn ")) and not _MARK.match(line)


def _is_complete_block(parts: Sequence[str]) -> bool:
    return parts[0].startswith("#") or parts[-1].endswith("-->")


def _parsed(block: str, number: int, scope: Scope | None) -> RuleLine:
    text = block[bullet.end() :] if (bullet := _BULLET.match(block)) else block
    text = text[box.end() :] if (box := _BOX.match(text)) else text
    mark = _MARK.search(text)
    text = " ".join(_MARK.sub("", text).split())
    text = text[: strength.start()].rstrip() if (strength := _STRENGTH.search(text)) else text
    return RuleLine(
        number=number,
        scope=scope,
        text=re.sub(r"\\([\\<\[])", r"\1", text),
        ticked=bool(box[1].strip()) if box else None,
        strength=_strength(strength[1], number) if strength else None,
        is_habit=mark[1] == "habit" if mark else None,
        key=mark[2] if mark else None,
        revision=int(mark[3]) if mark else None,
    )


def _strength(spelled: str, number: int) -> float:
    if not re.fullmatch(r"0?[.,][0-9]+|0|1(?:[.,]0+)?", spelled := spelled.strip()):
        raise UsageError(f"Line {number}: a strength is a number from 0 to 1, such as 0.5, not {spelled!r}.")
    return float(spelled.replace(",", "."))


def _export(block: str, number: int) -> Export:
    try:
        return _EXPORT.validate_json(block.removeprefix(_FOOTER).removesuffix("-->"))
    except ValidationError:
        raise UsageError(f"Line {number}: the closing comment has been changed. Restore it, or delete it.") from None
