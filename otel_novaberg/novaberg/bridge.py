"""Lets the calls that Novaberg makes to its own `pipeline_log` reach us too."""

import functools
import time
import uuid
from dataclasses import replace
from typing import Any, Protocol

from otel_novaberg.files import entries
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Art, Kind, Origin, Pair, member
from otel_novaberg.novaberg.forensic import Forensics
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.recording.context import RecordContext, Turn, current_record_context
from otel_novaberg.runtime import HasRuntime
from otel_novaberg.spool.losses import Cause
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import found_id, found_pair

_HOST_FUNCTION = "_log_eintrag"
_ATTACHED = "_otel_novaberg_attached"


class _Helper(Protocol):
    def __call__(
        self,
        turn_id: str,
        node: str,
        quelle: str,
        inhalt: dict[str, Any],
        span_id: uuid.UUID | None = None,
        user_id: str | None = None,
        character_id: str | None = None,
    ) -> None: ...


class LogBridge:
    """The host's 13 log helpers, recording into *log*. None of them raises, whatever it is given."""

    def __init__(self, log: HasRuntime) -> None:
        self._recorder = log.runtime.recorder
        self._builder = self._recorder.builder
        # Only Novaberg's profile finds the two halves in a turn_roh.
        if self._builder.profile.name == GENERIC.name:
            self._builder = self._builder.with_profile(NOVABERG)
            self._recorder.register_profile(NOVABERG)
        self.log_eingang = self._helper(Art.EINGANG)
        self.log_prompt = self._helper(Art.PROMPT)
        self.log_berechnung = self._helper(Art.BERECHNUNG)
        self.log_switch = self._helper(Art.SWITCH)
        self.log_db_write = self._helper(Art.DB_WRITE)
        self.log_db_read = self._helper(Art.DB_READ)
        self.log_ausgabe = self._helper(Art.AUSGABE)
        self.log_fehler = self._helper(Art.FEHLER)
        self.log_bemerkung = self._helper(Art.BEMERKUNG)
        self.log_token = self._helper(Art.TOKEN)

    def span_start(
        self,
        turn_id: str,
        node: str,
        quelle: str,
        inhalt: dict[str, Any] | None = None,
        user_id: str | None = None,
        character_id: str | None = None,
    ) -> uuid.UUID:
        span_id = uuid.uuid4()
        content = {} if inhalt is None else inhalt
        self._entry(Art.SPAN_START, turn_id, node, quelle, content, span_id, user_id, character_id)
        return span_id

    def span_end(
        self,
        turn_id: str,
        node: str,
        quelle: str,
        span_id: uuid.UUID,
        inhalt: dict[str, Any] | None = None,
        user_id: str | None = None,
        character_id: str | None = None,
    ) -> None:
        self._entry(
            Art.SPAN_END, turn_id, node, quelle, {} if inhalt is None else inhalt, span_id, user_id, character_id
        )

    def log_turn_roh(
        self, turn_id: str, node: str, quelle: str, inhalt: dict[str, Any], user_id: str, character_id: str
    ) -> None:
        self._entry(Art.TURN_ROH, turn_id, node, quelle, inhalt, None, user_id, character_id)

    def attach(self, pipeline_log_module: object) -> None:
        """Record each entry that the host's `memory.pipeline_log` writes. Its own log goes on as before.

        Attaching again, with this bridge or another, replaces the earlier one.
        """
        write = getattr(pipeline_log_module, _HOST_FUNCTION, None)
        if not callable(write):
            raise UsageError(f"attach needs the module memory.pipeline_log, which has {_HOST_FUNCTION}.")
        if write is getattr(pipeline_log_module, _ATTACHED, None):
            write = vars(write)["__wrapped__"]

        @functools.wraps(write)
        def write_and_record(*arguments: Any, **named: Any) -> Any:
            try:
                return write(*arguments, **named)
            finally:
                # An earlier wrapper may live on inside someone else's.
                if getattr(pipeline_log_module, _ATTACHED, None) is write_and_record:
                    self._entry(*arguments, **named)

        setattr(pipeline_log_module, _ATTACHED, write_and_record)
        setattr(pipeline_log_module, _HOST_FUNCTION, write_and_record)

    def _helper(self, art: Art) -> _Helper:
        def log_entry(
            turn_id: str,
            node: str,
            quelle: str,
            inhalt: dict[str, Any],
            span_id: uuid.UUID | None = None,
            user_id: str | None = None,
            character_id: str | None = None,
        ) -> None:
            self._entry(art, turn_id, node, quelle, inhalt, span_id, user_id, character_id)

        return log_entry

    @never_raises
    def _entry(
        self,
        art: object,
        turn_id: object,
        node: object,
        quelle: object,
        inhalt: object,
        span_id: object = None,
        user_id: object = None,
        character_id: object = None,
    ) -> None:
        limits = self._builder.limits
        pair = found_pair(user_id, character_id, limits)
        try:
            kind = member(Art, art)
            turn, step = found_id(turn_id, limits), found_id(node, limits)
            scope = self._scope(turn, pair)
            kept, key = self._read(inhalt, (kind, node, quelle), (turn_id, user_id, character_id), span_id)
            self._recorder.instant(
                scope,
                Kind.LOG,
                step,
                self._builder.choices_in(kind, step, inhalt),
                art=kind,
                content=inhalt if self._recorder.settings.capture_content else kept,
                source=quelle,
                turn_id=turn,
                pair=pair or scope.turn.pair,
                origin=Origin.BRIDGE,
                entry_key=key,
            )
        except UsageError as error:
            report("An entry of the host's log cannot be recorded; it is counted as lost", error)
            self._recorder.count_loss(Cause.FAULT, pair, time.time_ns())

    def _scope(self, turn_id: str, pair: Pair | None) -> RecordContext:
        """An entry of the running turn takes its labels and its date."""
        scope = current_record_context()
        running_id, running_pair = scope.turn.identity() if scope else (None, None)
        if not scope or running_id != turn_id or (pair and running_pair and pair != running_pair):
            scope = self._recorder.context_of_turn(Turn(turn_id=turn_id, pair=pair))
        # The host logs a node's second run too, so no entry is held back as a repeat.
        return replace(scope, builder=self._builder, rerun=None)

    def _read(
        self, inhalt: object, kind: tuple[object, ...], owner: tuple[object, ...], span_id: object
    ) -> tuple[object, str]:
        """Return *inhalt* without chat text, and the entry's key. What no export could hold has none."""
        forensics = Forensics(self._builder.limits)
        kept = None
        try:
            kept = forensics.kept(inhalt)
            return kept, entries.entry_key(kind, owner, span_id, inhalt) if forensics.whole else ""
        except Exception as error:
            report("The content of a log entry is no JSON, so an import will not recognise the entry", error)
            return kept, ""
