"""Turns a result into the controls of a form, and reads the changes back from them.

After Back or a reload, a browser puts typed text into whichever control has the same name, even if the page shows
another judgement by then. So each name begins with the judgement's id and revision.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from otel_novaberg.contracts.fields import ResultField, fields_of
from otel_novaberg.contracts.judgement import Judgement, State
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.support.formatting import text_or_json, visible

_SHARED_NAMES = ("id", "revision", "verdict", "reviewer")


@dataclass(frozen=True, kw_only=True)
class Control:
    field: ResultField
    text: str  # for a list of options: those that are ticked, one a line

    @property
    def options(self) -> tuple[str, ...]:
        is_flag = self.field.kind == "boolean" and not self.field.many
        return tuple(map(text_or_json, self.field.options or ((True, False) if is_flag else ())))

    @property
    def name(self) -> str:
        return f"field.{self.field.name}"

    @property
    def ticks(self) -> bool:
        return self.field.many and bool(self.options)

    @property
    def shown(self) -> str:
        """A digest of the present value. The form sends it back, as the value may have changed by then."""
        return self._digest(self.text)

    def typed(self, entries: Mapping[str, str]) -> str:
        """Return what the person made of the field. One that they left alone has its present value."""
        return self.submitted(entries) if self.changed_in(entries) else self.text

    def changed_in(self, entries: Mapping[str, str]) -> bool:
        shown = entries.get(f"shown.{self.field.name}")
        is_sent = shown is not None and (self.ticks or self.name in entries)
        return is_sent and self._digest(self.submitted(entries)) != shown

    def submitted(self, entries: Mapping[str, str]) -> str:
        """Return the control's text. Ticked options keep the order that they had, and new ones follow."""
        if not self.ticks:
            return entries.get(self.name, "").replace("\r\n", "\n")
        ticked = [option for place, option in enumerate(self.options) if f"{self.name}.{place}" in entries]
        kept = [option for option in self.text.split("\n") if option in ticked]
        return "\n".join(kept + [option for option in ticked if option not in kept])

    def _digest(self, text: str) -> str:
        if self.ticks:
            return digest(*(option for option in self.options if option in text.split("\n")))
        return digest(visible(text).replace("\r\n", "\n").strip())


def name_prefix(judgement_id: str, revision: object) -> str:
    return f"{judgement_id}.{revision}."


def entries_in(form: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Return a form's own values by their plain names. Raise if one was typed for another judgement or revision."""
    if not all(name in _SHARED_NAMES or name.startswith(prefix) for name in form):
        raise UsageError("Nothing was saved, as the form holds values that belong to another judgement or revision.")
    return {name.removeprefix(prefix): value for name, value in form.items() if name.startswith(prefix)}


def controls_of(judgement: Judgement) -> list[Control]:
    """Return a control for each field. The judge's confidence can be edited only in a refused result."""
    return [
        Control(field=field, text=_as_typed(field, judgement.result.get(name)))
        for name, field in fields_of(judgement.schema).items()
        if name != "confidence" or judgement.state is State.REFUSED or judgement.confidence is None
    ]


def changes_in(entries: Mapping[str, str], judgement: Judgement) -> dict[str, object]:
    changes = {}
    for control in controls_of(judgement):
        field, value = control.field, judgement.result.get(control.field.name)
        # A refused result may hold anything where a list belongs, and an option that has no box to clear.
        no_list = field.many and not isinstance(value, list) and not field.optional
        has_no_box = control.ticks and any(item not in control.options for item in control.text.splitlines())
        if control.changed_in(entries) or no_list or has_no_box:
            changes[field.name] = field.parsed(control.submitted(entries))
    return changes


def _as_typed(field: ResultField, value: object) -> str:
    if value is None:
        return ""
    if field.many and isinstance(value, list) and not any("\n" in text_or_json(item) for item in value):
        return "\n".join(map(text_or_json, value))
    return text_or_json(value)
