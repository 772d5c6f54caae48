"""Decides what goes out for a reply. It knows no framework."""

from collections.abc import Mapping
from typing import NamedTuple

from otel_novaberg.guard.checker import NO_ACTIONS, ReplyChecker, ReplyVerdict, turn_of_the_reply
from otel_novaberg.guard.facts import Sentences
from otel_novaberg.model.errors import UsageError
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.language_model import LanguageModel


class Ruling(NamedTuple):
    """The guard's decision. *text* is the correction for a reply sent back, or the facts for one replaced."""

    verdict: ReplyVerdict
    text: str = ""


class ReplyGuard:
    """Rules on an agent's replies. Without *hold*, it only records what it finds. Safe in threads and tasks."""

    def __init__(self, runtime: Runtime, hold: bool, language: str | None, sentences: Mapping[str, str] | None) -> None:
        if not runtime.profile.actions:
            raise UsageError(NO_ACTIONS)
        self.holds, self._runtime = hold, runtime
        self._sentences = Sentences(language or runtime.profile.language, sentences, runtime.profile.actions)

    def review(self, reply: str, own_model: object, descriptions: Mapping[str, str], *, is_final: bool) -> Ruling:
        """Check and record a text of the agent's model, which reads it too if `connect` got no other.

        A text that is not final stands beside a request for tools. *descriptions* are those of the tools on offer.
        """
        runtime, turn = self._runtime, turn_of_the_reply()
        checker = ReplyChecker(runtime, self._sentences, runtime.profile.actions, descriptions)
        backing = checker.check(reply, runtime.language_model or LanguageModel(own_model))
        if not (backing.hold and self.holds):
            ruling = Ruling(ReplyVerdict.of_sent(backing))
        elif not is_final:
            ruling = Ruling(ReplyVerdict.DROPPED)
        elif backing.correction and not turn.was_corrected:
            ruling = Ruling(ReplyVerdict.SENT_BACK, backing.correction)
        else:
            ruling = Ruling(ReplyVerdict.REPLACED, backing.facts)
        if is_final:
            turn.was_corrected = ruling.verdict is ReplyVerdict.SENT_BACK
        checker.record(backing, ruling.verdict)
        return ruling
