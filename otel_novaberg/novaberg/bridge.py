"""Lets the calls that Novaberg makes to its own `pipeline_log` reach us too."""

import time
from dataclasses import replace
from functools import wraps
from typing import Any

from otel_novaberg.files import entries
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Art, Kind, Origin, Pair, member
from otel_novaberg.novaberg.content_filter import ContentFilter
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.recording.context import RecordContext, Turn, current_record_context
from otel_novaberg.runtime import HasRuntime
from otel_novaberg.spool.losses import Cause
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import found_id, found_pair

_HOST_FUNCTION = "_log_eintrag"
_ATTACHED = "_otel_novaberg_attached"


class LogBridge:
    """Records the entries of the host's log into *log*, and never raises, whatever they hold."""

    def __init__(self, log: HasRuntime) -> None:
        self._recorder = log.runtime.recorder
        self._builder = self._recorder.builder
        # Only Novaberg's profile finds the two halves in a turn_roh.
        if self._builder.profile.name == GENERIC.name:
            self._builder = self._builder.with_profile(NOVABERG)
            self._recorder.register_profile(NOVABERG)

    def attach(self, pipeline_log_module: object) -> None:
        """Record each entry that the host's `memory.pipeline_log` writes. Its own log goes on as before.

        Attaching again, with this bridge or another, replaces the earlier one.
        """
        write = getattr(pipeline_log_module, _HOST_FUNCTION, None)
        if not callable(write):
            raise UsageError(f"attach needs the module memory.pipeline_log, which has {_HOST_FUNCTION}.")
        if write is getattr(pipeline_log_module, _ATTACHED, None):
            write = vars(write)["__wrapped__"]

        @wraps(write)
        def write_and_record(*arguments: Any, **named: Any) -> Any:
            try:
                return write(*arguments, **named)
            finally:
                # An earlier wrapper may live on inside someone else's.
                if getattr(pipeline_log_module, _ATTACHED, None) is write_and_record:
                    self._entry(*arguments, **named)

        setattr(pipeline_log_module, _ATTACHED, write_and_record)
        setattr(pipeline_log_module, _HOST_FUNCTION, write_and_record)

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
            context = self._context(turn, pair)
            kept, key = self._filtered_and_key(inhalt, (kind, node, quelle), (turn_id, user_id, character_id), span_id)
            self._recorder.instant(
                context,
                Kind.LOG,
                step,
                self._builder.choices_in(kind, step, inhalt),
                art=kind,
                content=inhalt if self._recorder.settings.capture_content else kept,
                source=quelle,
                turn_id=turn,
                pair=pair or context.turn.pair,
                origin=Origin.BRIDGE,
                entry_key=key,
            )
        except UsageError as error:
            report("An entry of the host's log cannot be recorded; it is counted as lost", error)
            self._recorder.count_loss(Cause.FAULT, pair, time.time_ns())

    def _context(self, turn_id: str, pair: Pair | None) -> RecordContext:
        """Return the context to record in. An entry of the running turn takes that turn's labels and date."""
        context = current_record_context()
        running_id, running_pair = context.turn.identity() if context else (None, None)
        if not context or running_id != turn_id or (pair and running_pair and pair != running_pair):
            context = self._recorder.context_of_turn(Turn(turn_id=turn_id, pair=pair))
        # The host logs a node's second run too, so no entry is held back as a repeat.
        return replace(context, builder=self._builder, rerun=None)

    def _filtered_and_key(
        self, inhalt: object, kind: tuple[object, ...], owner: tuple[object, ...], span_id: object
    ) -> tuple[object, str]:
        """Return *inhalt* without chat text, and the entry's key. The key is "" if no export could hold it."""
        content_filter = ContentFilter(self._builder.limits)
        kept = None
        try:
            kept = content_filter.filtered(inhalt)
            return kept, entries.entry_key(kind, owner, span_id, inhalt) if content_filter.is_complete else ""
        except Exception as error:
            report("The content of a log entry is no JSON, so an import will not recognise the entry", error)
            return kept, ""
