"""Turns a result into the controls of a form, and reads the changes back from them."""

from collections.abc import Mapping
from dataclasses import dataclass

from otel_novaberg.contracts.fields import ResultField, fields_of
from otel_novaberg.contracts.judgement import Judgement, State
from otel_novaberg.support.formatting import text_or_json, visible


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

    def typed(self, form: Mapping[str, str]) -> str:
        """Return what the person made of the field. One that they left alone has its present value."""
        return self._submitted(form) if self.changed_in(form) else self.text

    def changed_in(self, form: Mapping[str, str]) -> bool:
        """Whether the person touched the field. The form says what it showed, which may no longer be the value."""
        if (shown := form.get(f"shown.{self.field.name}")) is None:
            return False
        shown = shown.replace("\r\n", "\n")
        if self.ticks:
            return set(self._submitted(form).split("\n")) != set(shown.split("\n"))
        return self.name in form and self._submitted(form).strip() not in (shown.strip(), visible(shown).strip())

    def _submitted(self, form: Mapping[str, str]) -> str:
        if self.ticks:
            return "\n".join(option for place, option in enumerate(self.options) if f"{self.name}.{place}" in form)
        return form[self.name].replace("\r\n", "\n")


def controls_of(judgement: Judgement) -> list[Control]:
    """Return a control for each field. The judge's confidence can be edited only in a refused result."""
    return [
        Control(field=field, text=_as_typed(field, judgement.result.get(name)))
        for name, field in fields_of(judgement.schema).items()
        if name != "confidence" or judgement.state is State.REFUSED or judgement.confidence is None
    ]


def changes_in(form: Mapping[str, str], judgement: Judgement) -> dict[str, object]:
    changes = {}
    for control in controls_of(judgement):
        field = control.field
        # A refused result may hold anything where a list belongs, or nothing.
        no_list = field.many and not isinstance(judgement.result.get(field.name), list) and not field.optional
        if control.changed_in(form) or no_list:
            changes[field.name] = field.parsed(control.typed(form))
    return changes


def _as_typed(field: ResultField, value: object) -> str:
    if value is None:
        return ""
    if field.many and isinstance(value, list) and not any("\n" in text_or_json(item) for item in value):
        return "\n".join(map(text_or_json, value))
    return text_or_json(value)
