"""States what a turn's actions really did, in fixed sentences. No word of the reply goes into them."""

import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files

from otel_novaberg.actions.calls import Call
from otel_novaberg.guard.claims import Claim
from otel_novaberg.guard.judging import outcomes
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import CallStatus
from otel_novaberg.search.quoting import name

_SUBJECTS_LISTED = 10
_CORRECTION = """\
Your last reply was not sent, as it says something about your actions that the record does not bear out: {quotes}.
The record says:
{facts}
Write the reply again, in the same language, and claim only what is true. If you mean something that was done in an \
earlier turn, say that it was done earlier. Do not mention this note."""


class Sentences:
    """The sentences of one *language*. *own* replaces some: `failed` for every action, `refund.failed` for one."""

    def __init__(self, language: str, own: Mapping[str, str] | None = None, actions: Collection[str] = ()) -> None:
        if language not in _built_in():
            raise UsageError(f"The guard has no sentences in {language!r}. {suggestion(language, _built_in())}")
        self._sentences = {**_built_in()[language], **(own or {})}
        known = [*_built_in()[language], *(f"{action}.{key}" for action in actions for key in _built_in()[language])]
        for key, sentence in (own or {}).items():
            if key not in known:
                raise UsageError(f"The guard has no sentence {key!r}. {suggestion(key, known)}")
            try:
                sentence.format(action="", about="")
            except (AttributeError, IndexError, KeyError, ValueError):
                raise UsageError(
                    f"The sentence {key!r} must be text with no fields but {{action}} and {{about}}."
                ) from None

    def facts(self, calls: Sequence[Call], false_claims: Sequence[Claim], disputed: Collection[str] = ()) -> list[str]:
        """Return a sentence for each of this turn's *calls*, and for each claim of an action that was not called.

        No success is promised for the *disputed* tools.
        """
        endings = [
            self._say("disputed" if call.succeeded and call.tool in disputed else _ending(call), call.tool, call.about)
            for call in outcomes(calls)
        ]
        return list(dict.fromkeys([*endings, *self._missing(calls, false_claims)]))

    def _missing(self, calls: Sequence[Call], false_claims: Sequence[Claim]) -> Iterator[str]:
        for claim in (claim for claim in false_claims if claim.done):
            called = [call for call in outcomes(calls) if call.tool in claim.tools]
            if claim.earlier:
                yield self._say("no_record", claim.tools[0])
            elif not called:
                yield self._say("no_call", claim.tools[0])
            elif all(call.succeeded for call in called):
                yield self._say("no_other", called[0].tool)

    def _say(self, key: str, tool: str, subjects: Sequence[str] = ()) -> str:
        def filled(key: str, about: str) -> str:
            return self._sentences.get(f"{tool}.{key}", self._sentences[key]).format(
                action=tool.replace("_", " "), about=about
            )

        listed = ", ".join(map(name, subjects[:_SUBJECTS_LISTED])) + ("…" if subjects[_SUBJECTS_LISTED:] else "")
        return filled(key, filled("about", listed) if listed else "")


def correction(calls: Sequence[Call], false_claims: Sequence[Claim]) -> str:
    """Return what the agent's model is told about its reply."""
    quotes = ", ".join(name(claim.quote) for claim in false_claims)
    return _CORRECTION.format(
        quotes=quotes, facts="\n".join(f"- {fact}" for fact in Sentences("en").facts(calls, false_claims))
    )


def _ending(call: Call) -> str:
    if call.succeeded:
        return "succeeded"
    return "unknown" if call.is_in_doubt or call.status == CallStatus.OK else str(call.status)


@cache
def _built_in() -> Mapping[str, Mapping[str, str]]:
    return tomllib.loads((files(__package__) / "sentences.toml").read_text(encoding="utf-8"))
