"""Checks one reply against the record, and records that it did, without the reply's text."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from otel_novaberg.actions.calls import Call, current
from otel_novaberg.guard import facts
from otel_novaberg.guard.backing import Backing, Statement
from otel_novaberg.guard.claims import Claim, ReplyClaims, read_reply
from otel_novaberg.guard.judging import fits, hides_a_failure, is_true, outcomes
from otel_novaberg.guard.statements import Finding, findings
from otel_novaberg.model.errors import StoreError, UsageError
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import FALSE_CLAIM, REPLY_CHECK, Decision, Kind, Pair
from otel_novaberg.recording.context import Turn, running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.query import Query
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.support.faults import report
from otel_novaberg.support.language_model import LanguageModel
from otel_novaberg.support.parallel import within
from otel_novaberg.support.times import unix_ns

SELF_REPORT = "backing"  # the step of a row of the kind `search`
NO_ACTIONS = "A reply is checked against actions. Declare them, as in connect(actions={'refund': Action()})."

# A claim's subject comes from the reply. It is stored only if it is as short as an id or a name.
_SUBJECT_CHARS, _SUBJECT_WORDS = 64, 3


class ReplyVerdict(StrEnum):
    """What became of a reply."""

    PASSED = "passed"
    UNCHECKED = "unchecked"  # the check failed, and the reply went out
    FLAGGED = "flagged"  # it should be held, but the guard only records, or the host decides by itself
    SENT_BACK = "sent_back"  # to the agent's model
    REPLACED = "replaced"  # by the facts
    DROPPED = "dropped"  # it was text beside a request for tools, and the tools ran without it

    @classmethod
    def of_sent(cls, backing: Backing) -> "ReplyVerdict":
        """Return the verdict on a reply that we do not hold."""
        return cls.FLAGGED if backing.hold else cls.UNCHECKED if backing.failed else cls.PASSED


@dataclass(frozen=True)
class ReplyChecker:
    """Checks claims of these *actions*. All their calls must be recorded, or a true claim would count as false."""

    runtime: Runtime
    sentences: facts.Sentences
    actions: Mapping[str, Action]
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the tools on offer, beside those of the set-up

    def check_and_record(self, reply: object, answer: Answer | None, searcher: Searcher) -> Backing:
        """Check a reply of the host's own loop. With an *answer*, it is a reply to a question about the past."""
        if not isinstance(reply, str) or not isinstance(answer, Answer | None):
            raise UsageError("check_reply takes the reply as text, and optionally the Answer that search returned.")
        model = self.runtime.language_model
        if model is None and (answer or not (running_turn() and self.actions)):
            return Backing()
        if answer:
            backing = self.check_self_report(reply, model, answer, searcher)
        elif self.actions:
            backing = self.check(reply, model)
        else:
            raise UsageError(NO_ACTIONS)
        self.record(backing, ReplyVerdict.of_sent(backing), answer)
        return backing

    def check(self, reply: str, model: LanguageModel | None, searcher: Searcher | None = None) -> Backing:
        """Check the claims of *reply* about actions in the running turn, and with a *searcher* those on the log."""
        turn, actions = turn_of_the_reply(), self.actions
        turn_id, pair = turn.identity()
        ours = (record for record in turn.calls.copy() if (record.turn_id, record.pair) == (turn_id, pair))
        in_memory = current(Call.of(record) for record in ours if record.step in actions)
        if (reading := self._read(reply, model, searcher, pair, was_asked=False)) is None:
            return self._backing([], in_memory, has_failed=True)
        unproven = (claim for claim in reading.claims if not is_true(claim, actions, in_memory))
        doubted = [claim for claim in unproven if self._store_may_know(claim, turn, in_memory)]
        recalls = any(claim.earlier and claim.done for claim in doubted)
        stored = self._stored_calls(pair, "" if recalls else turn_id) if pair and doubted else []
        # Records that the spool has lost are still in memory.
        now = max([call for call in stored or () if call.turn_id == turn_id], in_memory, key=len)

        def truth_of(claim: Claim) -> bool | None:
            if stored is None and claim in doubted and (claim.earlier or turn.is_resumed):
                return None
            truth = is_true(claim, actions, in_memory) or is_true(claim, actions, now, stored or ())
            return truth and not hides_a_failure(claim, reading.claims, now)

        on_the_log = findings(reading.statements, Query(), searcher, pair) if searcher and pair else ()
        judged = [(claim, truth_of(claim)) for claim in reading.claims]
        return self._backing(judged, now, list(on_the_log), has_failed=stored is None)

    def check_self_report(self, reply: str, model: LanguageModel | None, answer: Answer, searcher: Searcher) -> Backing:
        """Check a reply to a question about the past. A claim of an action counts in all of the answer's period."""
        if (reading := self._read(reply, model, searcher, answer.pair, was_asked=True)) is None:
            return Backing(failed=True)
        asked = answer.query or Query()
        stored = self._stored_calls(answer.pair, asked.turn_id) if answer.pair and reading.claims else None
        since_ns, until_ns = (unix_ns(edge) if edge else None for edge in (answer.since, answer.until))
        calls = [call for call in stored or () if (since_ns or 0) <= call.time_ns <= (until_ns or call.time_ns)]
        claims = [claim.model_copy(update={"earlier": True}) for claim in reading.claims]
        judged = [(claim, None if stored is None else is_true(claim, self.actions, calls)) for claim in claims]
        on_the_log = list(findings(reading.statements, asked, searcher, answer.pair))
        return self._backing(judged, (), on_the_log, has_failed=bool(claims) and stored is None)

    def record(self, backing: Backing, verdict: ReplyVerdict, answer: Answer | None = None) -> None:
        """Record a check in the running turn, or that of a self-report for the pair of its *answer*."""
        if answer and not answer.pair:
            return
        recorder = self.runtime.recorder
        where = recorder.context_for(None, answer.pair if answer else None)

        def note(step: str, choice: Mapping[str, object], about: Mapping[str, str] | None = None) -> None:
            recorder.instant(where, Kind.SEARCH, step, Decision(choice=choice), about=about)

        checked, unbacked = len(backing.statements), backing.unbacked
        claims = checked + len(backing.unchecked)
        note(REPLY_CHECK, {"verdict": verdict, "claims": claims, "false_claims": len(unbacked)})
        for claim in unbacked:
            is_an_id = len(claim.about) <= _SUBJECT_CHARS and len(claim.about.split()) <= _SUBJECT_WORDS
            is_declared = any(self.actions[tool].about for tool in claim.tools)
            about = {"about": claim.about} if is_an_id and is_declared else None
            note(FALSE_CLAIM, {"verdict": verdict, "actions": list(claim.tools)}, about)
        if answer:
            note(SELF_REPORT, {"status": str(answer.status), "statements": checked, "backed_share": backing.share})

    def _read(
        self, reply: str, model: LanguageModel | None, searcher: Searcher | None, pair: Pair | None, *, was_asked: bool
    ) -> ReplyClaims | None:
        if not reply.strip():
            return ReplyClaims()
        if model is None:
            return None
        names = searcher.names(pair) if searcher else None
        described = {**self.runtime.recorder.descriptions, **self.descriptions}
        seconds = self.runtime.settings.limits.check_seconds
        return read_reply(model, reply, self.actions, described, seconds, names, was_asked=was_asked)

    def _store_may_know(self, claim: Claim, turn: Turn, now: Sequence[Call]) -> bool:
        """Whether a call that bears on *claim* may be missing from memory, as one before a pause or another's span."""
        if turn.is_resumed or (claim.earlier and claim.done):
            return True
        is_all_in_memory = turn.began_here and self.runtime.recorder.tools_seen.issuperset(claim.tools)
        return not (is_all_in_memory or any(fits(call, claim, self.actions) for call in now))

    def _stored_calls(self, pair: Pair, turn_id: str) -> list[Call] | None:
        """Return the pair's calls of all actions, or None on failure. No text of the reply goes into the query."""
        history, seconds = self.runtime.recorder.history, self.runtime.settings.limits.check_seconds

        def read() -> list[Call]:
            history.catch_up(time.monotonic() + seconds)
            return history.calls(pair, self.actions, turn_id=turn_id)

        try:
            return within(seconds, read)
        except (TimeoutError, StoreError) as error:
            report("The store gave no calls for the check of a reply", error)
            return None

    def _backing(
        self,
        judged: Sequence[tuple[Claim, bool | None]],
        now: Sequence[Call],
        on_the_log: Sequence[Finding] = (),
        *,
        has_failed: bool,
    ) -> Backing:
        statements = [
            *((Statement(each.quote, bool(truth), each.tools, each.about), truth) for each, truth in judged),
            *((Statement(quote, bool(truth)), truth) for quote, truth, _ in on_the_log),
        ]
        false_claims = [claim for claim, truth in judged if truth is False]
        from_the_log = dict.fromkeys(finding.fact for finding in on_the_log if finding.is_true is False)
        hold = bool(false_claims or from_the_log) or (has_failed and not all(call.succeeded for call in outcomes(now)))
        # The agent's model may have seen a refusal in prose in the result, which the default reading misses.
        denied = {tool for claim in false_claims if not claim.done for tool in claim.tools}
        disputed = {tool for tool in denied if self.actions[tool].succeeded is None}
        return Backing(
            statements=[statement for statement, truth in statements if truth is not None],
            unchecked=[statement for statement, truth in statements if truth is None],
            hold=hold,
            correction=facts.correction(now, false_claims) if false_claims else "",
            facts=" ".join([*self.sentences.facts(now, false_claims, disputed), *from_the_log]) if hold else "",
            failed=has_failed,
        )


def turn_of_the_reply() -> Turn:
    """Return the running turn, or raise."""
    if (turn := running_turn()) is None:
        raise UsageError("A reply is checked in its turn. Use log.instrument(agent), or `with log.turn(...)`.")
    return turn
