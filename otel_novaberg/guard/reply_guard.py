"""Decides what goes out for a reply. It knows no framework; each one's adapter carries the decision out."""

from collections.abc import Mapping
from typing import NamedTuple

from otel_novaberg.guard.checker import ReplyChecker, ReplyVerdict
from otel_novaberg.guard.facts import Sentences
from otel_novaberg.model.errors import UsageError
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.language_model import LanguageModel
from otel_novaberg.support.parallel import off_the_loop


class Ruling(NamedTuple):
    """The guard's decision. *text* is the correction for a reply sent back, or the facts for one replaced."""

    verdict: ReplyVerdict
    text: str = ""

    @property
    def goes_out(self) -> bool:
        return self.verdict in (ReplyVerdict.PASSED, ReplyVerdict.UNCHECKED, ReplyVerdict.FLAGGED)


class ReplyGuard:
    """Rules on an agent's replies. Without *hold*, it only records what it finds. Safe in threads and tasks."""

    def __init__(self, runtime: Runtime, hold: bool, language: str | None, sentences: Mapping[str, str] | None) -> None:
        if not runtime.profile.actions:
            raise UsageError(
                "The guard checks claims of actions. Declare them, as in connect(actions={'refund': Action()})."
            )
        self.holds = hold
        self._runtime = runtime
        self._checker = ReplyChecker(
            runtime, Sentences(language or runtime.profile.language, sentences, runtime.profile.actions)
        )

    def begin(self) -> None:
        """Raise if no turn is running. Call it before the agent's model, so that this shows before any action."""
        self._checker.turn()

    def review(self, reply: str, own_model: object, descriptions: Mapping[str, str], *, is_final: bool) -> Ruling:
        """Check and record a text of the agent's model, which reads it too if `connect` got no other.

        A text that is not final stands beside a request for tools. *descriptions* are those of the tools on offer.
        """
        turn = self._checker.turn()
        if not reply.strip():
            return Ruling(ReplyVerdict.PASSED)
        backing = self._checker.check(reply, self._runtime.language_model or LanguageModel(own_model), descriptions)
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
        self._checker.record(self._runtime.recorder.context_for(), backing, ruling.verdict)
        return ruling

    async def review_async(
        self, reply: str, own_model: object, descriptions: Mapping[str, str], *, is_final: bool
    ) -> Ruling:
        """Like `review`, off the event loop. *own_model* is called on another thread."""
        if not reply.strip():
            return Ruling(ReplyVerdict.PASSED)
        return await off_the_loop(lambda: self.review(reply, own_model, descriptions, is_final=is_final))
