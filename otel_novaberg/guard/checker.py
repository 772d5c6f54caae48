"""Checks one reply against the record, and records that it did, without the reply's text."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from otel_novaberg.actions.calls import Call, current
from otel_novaberg.guard import facts
from otel_novaberg.guard.backing import Backing, Statement
from otel_novaberg.guard.claims import Claim, ReplyClaims, read_reply
from otel_novaberg.guard.judging import fits, hides_a_failure, is_true, outcomes
from otel_novaberg.guard.statements import LogStatement, truths_of
from otel_novaberg.model.errors import StoreError, UsageError
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import FALSE_CLAIM, REPLY_CHECK, Decision, Kind, Pair
from otel_novaberg.recording.context import RecordContext, Turn, running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.query import Query
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.support.faults import report
from otel_novaberg.support.language_model import LanguageModel
from otel_novaberg.support.parallel import within
from otel_novaberg.support.times import unix_ns

SELF_REPORT = "backing"  # the step of a row of the kind `search`

# A claim's subject comes from the reply. It is stored only if it is as short as an id or a name.
_SUBJECT_CHARS, _SUBJECT_WORDS = 64, 3

_Judged = tuple[Statement, bool | None, str]  # a statement on the log, its truth, and what the log says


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
    runtime: Runtime
    sentences: facts.Sentences
    sees_calls: bool = True  # otherwise no claim of an action is judged, as its call would always be missing

    @property
    def _actions(self) -> Mapping[str, Action]:
        return self.runtime.profile.actions if self.sees_calls else {}

    def check_and_record(
        self,
        reply: object,
        answer: Answer | None,
        searcher: Searcher,
        *,
        with_statements: bool = False,
        replaces: bool = False,
    ) -> Backing:
        """Check a reply of the host's own loop. With an *answer*, it is a reply to a question about the past.

        *with_statements* checks those on the log even without one. *replaces* says that any facts go out in its place.
        """
        if not isinstance(reply, str) or not isinstance(answer, Answer | None):
            raise UsageError("check_reply takes the reply as text, and optionally the Answer that search returned.")
        model = self.runtime.language_model
        if model is None and (answer or not (running_turn() and self._actions)):
            return Backing()
        if answer is None:
            backing = self.check(reply, model, searcher=searcher if with_statements else None)
        else:
            backing = self._check_self_report(reply, answer, model, searcher)
        if answer is None or answer.pair:
            where = self.runtime.recorder.context_for(None, answer.pair if answer else None)
            self.record(
                where, backing, ReplyVerdict.REPLACED if replaces and backing.facts else ReplyVerdict.of_sent(backing)
            )
            if answer:
                summary = {
                    "status": str(answer.status),
                    "statements": len(backing.statements),
                    "backed_share": backing.share,
                }
                self.runtime.recorder.instant(where, Kind.SEARCH, SELF_REPORT, Decision(choice=summary))
        return backing

    def check(
        self,
        reply: str,
        model: LanguageModel | None,
        descriptions: Mapping[str, str] | None = None,
        searcher: Searcher | None = None,
    ) -> Backing:
        """Check the claims of *reply* about actions in the running turn, and with a *searcher* those on the log."""
        turn, actions = (searcher and running_turn()) or self.turn(), self._actions
        turn_id, pair = turn.identity()
        ours = (record for record in turn.calls.copy() if (record.turn_id, record.pair) == (turn_id, pair))
        now = current(Call.of(record) for record in ours if record.step in actions)
        reading = self._read(reply, model, descriptions, searcher, pair, was_asked=False)
        claims = reading.claims if reading else []
        truths = [is_true(claim, actions, now) for claim in claims]
        in_doubt = [
            not truth and self._store_may_know(claim, turn, now) for claim, truth in zip(claims, truths, strict=True)
        ]
        has_failed = reading is None
        if pair and any(in_doubt):
            doubted = [claim for claim, doubt in zip(claims, in_doubt, strict=True) if doubt]
            recalls = any(claim.earlier and claim.done for claim in doubted)
            if (stored := self._stored_calls(pair, "" if recalls else turn_id)) is None:
                has_failed = True
                truths = [
                    None if doubt and (claim.earlier or turn.is_resumed) else truth
                    for claim, truth, doubt in zip(claims, truths, in_doubt, strict=True)
                ]
            else:
                # Records that the spool has lost are still in memory.
                now = max([call for call in stored if call.turn_id == turn_id], now, key=len)
                truths = [
                    truth or is_true(claim, actions, now, stored) for claim, truth in zip(claims, truths, strict=True)
                ]
        judged = _judged(reading.statements, Query(), searcher, pair) if reading and searcher and pair else ()
        return self._backing(claims, truths, now, has_failed=has_failed, beside=judged)

    def turn(self) -> Turn:
        """Return the running turn, if there is one and there are actions to check."""
        if not self.runtime.profile.actions:
            raise UsageError(
                "A reply is checked against actions. Declare them, as in connect(actions={'refund': Action()})."
            )
        if (turn := running_turn()) is None:
            raise UsageError("A reply is checked in its turn. Use log.instrument(agent), or `with log.turn(...)`.")
        return turn

    def record(self, where: RecordContext, backing: Backing, verdict: ReplyVerdict) -> None:
        recorder = self.runtime.recorder
        counts = {"claims": len(backing.statements) + len(backing.unchecked), "false_claims": len(backing.unbacked)}
        recorder.instant(where, Kind.SEARCH, REPLY_CHECK, Decision(choice={"verdict": verdict, **counts}))
        for claim in backing.unbacked:
            is_an_id = len(claim.about) <= _SUBJECT_CHARS and len(claim.about.split()) <= _SUBJECT_WORDS
            is_declared = any(self.runtime.profile.actions[tool].about for tool in claim.tools)
            about = {"about": claim.about} if is_an_id and is_declared else None
            finding = Decision(choice={"verdict": verdict, "actions": list(claim.tools)})
            recorder.instant(where, Kind.SEARCH, FALSE_CLAIM, finding, about=about)

    def _check_self_report(
        self, reply: str, answer: Answer, model: LanguageModel | None, searcher: Searcher
    ) -> Backing:
        """Check a reply to a question about the past. A claim of an action counts in all of the answer's period."""
        actions = self._actions
        if (reading := self._read(reply, model, None, searcher, answer.pair)) is None:
            return Backing(failed=True)
        asked = answer.query or Query()
        stored = self._stored_calls(answer.pair, asked.turn_id) if answer.pair and reading.claims else None
        since_ns, until_ns = (unix_ns(edge) if edge else None for edge in (answer.since, answer.until))
        calls = [call for call in stored or () if (since_ns or 0) <= call.time_ns <= (until_ns or call.time_ns)]
        claims = [claim.model_copy(update={"earlier": True}) for claim in reading.claims]
        truths = [None if stored is None else is_true(claim, actions, calls) for claim in claims]
        judged = _judged(reading.statements, asked, searcher, answer.pair)
        return self._backing(claims, truths, (), has_failed=bool(claims) and stored is None, beside=judged)

    def _read(
        self,
        reply: str,
        model: LanguageModel | None,
        descriptions: Mapping[str, str] | None,
        searcher: Searcher | None = None,
        pair: Pair | None = None,
        *,
        was_asked: bool = True,
    ) -> ReplyClaims | None:
        if not reply.strip():
            return ReplyClaims()
        if model is None:
            return None
        runtime, names = self.runtime, searcher.names(pair) if searcher else None
        described = {**runtime.recorder.descriptions, **(descriptions or {})}
        return read_reply(
            model, reply, self._actions, described, runtime.settings.limits.check_seconds, names, was_asked=was_asked
        )

    def _store_may_know(self, claim: Claim, turn: Turn, now: Sequence[Call]) -> bool:
        """Whether a call that bears on *claim* may be missing from memory, as one before a pause or another's span."""
        if turn.is_resumed or (claim.earlier and claim.done):
            return True
        is_all_in_memory = turn.began_here and self.runtime.recorder.tools_seen.issuperset(claim.tools)
        return not (is_all_in_memory or any(fits(call, claim, self.runtime.profile.actions) for call in now))

    def _stored_calls(self, pair: Pair, turn_id: str) -> list[Call] | None:
        """Return the pair's calls of all actions, or None on failure. No text of the reply goes into the query."""
        history, seconds = self.runtime.recorder.history, self.runtime.settings.limits.check_seconds

        def read() -> list[Call]:
            history.catch_up(time.monotonic() + seconds)
            return history.calls(pair, self.runtime.profile.actions, turn_id=turn_id)

        try:
            return within(seconds, read)
        except (TimeoutError, StoreError) as error:
            report("The store gave no calls for the check of a reply", error)
            return None

    def _backing(
        self,
        claims: Sequence[Claim],
        truths: Sequence[bool | None],
        now: Sequence[Call],
        *,
        has_failed: bool,
        beside: Sequence[_Judged] = (),
    ) -> Backing:
        pairs = [
            (claim, truth and not hides_a_failure(claim, claims, now))
            for claim, truth in zip(claims, truths, strict=True)
        ]
        judged = [
            *((Statement(each.quote, bool(truth), each.tools, each.about), truth) for each, truth in pairs),
            *((statement, truth) for statement, truth, _ in beside),
        ]
        false_claims = [claim for claim, truth in pairs if truth is False]
        is_false = any(truth is False for _, truth in judged)
        hold = is_false or (has_failed and not all(call.succeeded for call in outcomes(now)))
        # The agent's model may have seen a refusal in prose in the result, which the default reading misses.
        denied = {tool for claim in false_claims if not claim.done for tool in claim.tools}
        disputed = {tool for tool in denied if self._actions[tool].succeeded is None}
        from_the_log = dict.fromkeys(fact for _, truth, fact in beside if truth is False)
        return Backing(
            statements=[statement for statement, truth in judged if truth is not None],
            unchecked=[statement for statement, truth in judged if truth is None],
            hold=hold,
            correction=facts.correction(now, false_claims) if false_claims else "",
            facts=" ".join([*self.sentences.facts(now, false_claims, disputed), *from_the_log]) if hold else "",
            failed=has_failed,
        )


def _judged(statements: Sequence[LogStatement], asked: Query, searcher: Searcher, pair: Pair | None) -> list[_Judged]:
    truths = truths_of(statements, asked, partial(searcher.answer, pair=pair))
    return [
        (Statement(each.quote, bool(truth)), truth, fact)
        for each, (truth, fact) in zip(statements, truths, strict=True)
    ]
