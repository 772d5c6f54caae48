"""Runs reflection on a background thread: every `every_turns` turns, or after `every_days` with a new turn."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import OperatorPair, Pair
from otel_novaberg.reflection import window
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import events
from otel_novaberg.store.erasures import PairErased
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import start_thread

ENTITY = "cycle"
LOOK_EVERY_SECONDS = 10.0

_CLOSE_SECONDS = 2


class ReflectionScheduler:
    """Runs the cycles that are due. It asks the store, so it also counts the turns of other processes."""

    def __init__(self, runtime: Runtime, reflect: Callable[[Pair, datetime], object]) -> None:
        self._runtime = runtime
        self._reflect = reflect
        self._looked_at: dict[Pair, tuple[int, bool]] = {}  # so that background jobs alone cause no second look
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = start_thread("reflection", self._run)

    def close(self) -> None:
        self._closed.set()
        if self._thread and self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)

    def look(self, now: datetime) -> list[Pair]:
        """Run the cycles that are due, and return their pairs."""
        settings, done = self._runtime.profile.reflection, []
        store, project = self._runtime.store, self._runtime.service_name
        for row in store.query("reflection/candidates", project=project, enough_turns=settings.enough_turns):
            pair: Pair = OperatorPair(row["user_id"], row["character_id"])
            overdue = now - (row["last_cycle"] or row["oldest"]) >= timedelta(days=settings.every_days)
            state = (row["turns"], overdue)
            if self._closed.is_set() or arm_labels(pair) or self._looked_at.get(pair) == state:
                continue
            if overdue or row["turns"] >= settings.every_turns:
                try:
                    if self._cycle_if_due(pair, now):
                        done.append(pair)
                        self._looked_at.pop(pair, None)
                    else:
                        self._looked_at[pair] = state
                except PairErased:
                    continue
                except Exception as error:
                    report("A pair's automatic reflection failed; it is tried again", error)
        return done

    def _cycle_if_due(self, pair: Pair, now: datetime) -> bool:
        store, settings, key = self._runtime.store, self._runtime.profile.reflection, Owner(pair=pair).key()
        with events.lock(store, ENTITY, key):
            last = events.latest(store, ENTITY, key)
            mark = datetime.fromisoformat(last.payload["seen_until"]) if last else None
            if not (fresh := window.after(window.outline(store, pair, limit=settings.every_turns, until=now), mark)):
                return False
            waited = now - (last.time if last else fresh[0].time)
            if len(fresh) < settings.every_turns and waited < timedelta(days=settings.every_days):
                return False
            self._reflect(pair, now)
            payload, revision = {"seen_until": fresh[-1].time.isoformat()}, last.revision + 1 if last else 0
            events.append(store, events.Event(ENTITY, key, revision, now, payload, pair))
        return True

    def _run(self) -> None:
        while not self._closed.wait(LOOK_EVERY_SECONDS):
            try:
                self.look(datetime.now(UTC))
            except Exception as error:
                report("Automatic reflection cannot ask the store; it is tried again", error)
