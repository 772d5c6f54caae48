"""Holds together what search, reflection and contracts work with: one store, one profile and one recorder."""

import contextvars
import sys
import time
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from otel_novaberg.actions.history import CallHistory
from otel_novaberg.actions.rules import await_endings
from otel_novaberg.actions.settlement import settle
from otel_novaberg.erase import finish_erasures
from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.model.settings import Settings
from otel_novaberg.recording.context import pair_or_running
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.spool.emitter import SpanEmitter, sdk_disabled
from otel_novaberg.spool.otlp_shipper import otlp_shipper
from otel_novaberg.spool.shipper import EXIT_SECONDS
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.store.connection import Row
from otel_novaberg.store.location import locate
from otel_novaberg.store.profiles import chosen_profile
from otel_novaberg.store.store import Store
from otel_novaberg.support.language_model import LanguageModel
from otel_novaberg.support.parallel import within

UNNAMED_SERVICE = "unknown_service"  # as OpenTelemetry calls it

_Result = TypeVar("_Result")


class Runtime:
    """The parts behind one `PipelineLog`. Making one touches neither the disk nor the store."""

    def __init__(
        self,
        settings: Settings,
        profile: Profile,
        emitter: SpanEmitter | None = None,
        model: object = None,
        history: CallHistory | None = None,
    ) -> None:
        model = settings.model if model is None else model
        # A host's adapter is a `LanguageModel` already, as it knows its own queue and deadlines.
        self.language_model = model if isinstance(model, LanguageModel | None) else LanguageModel(model)
        self.settings = settings
        self.profile = profile
        self.profile_is_named = True  # otherwise it is the one that the store used last, which may change
        self.location = locate(settings)
        self._store = Store(self.location) if settings.has_store else None
        records = not sdk_disabled()
        self.shipper = StoreShipper(self._store, settings, finish_erasures) if self._store and records else None
        self.emitter = emitter or SpanEmitter(self.shipper, otlp_shipper(settings) if records else None)
        self.service_name = self.emitter.service
        self.project = _project_of(self.service_name)  # whose habits the scope `project` means
        history = history or CallHistory(self._store, self.shipper)
        self.recorder = Recorder(self.emitter, profile, settings, Pauses(self.location.home), history)
        for shipper in self.emitter.shippers:
            # An instrumented graph holds the recorder, so shipping goes on for as long as anything can record.
            weakref.finalize(self.recorder, shipper.retire).atexit = False

    @property
    def store(self) -> Store:
        if self._store is None:
            raise UsageError("This needs a store, but the store is set to 'none'.")
        return self._store

    def current_profile(self) -> Profile:
        """Return the profile that a command would get now. A server outlives an import that brings another."""
        return self.profile if self.profile_is_named else chosen_profile(self.settings, None)

    def pair(self, given: object) -> Pair:
        """Return the pair that a caller gave, checked, or else that of the running turn."""
        return pair_or_running(given, self.settings.limits)

    def in_time(self, work: Callable[[], _Result]) -> _Result:
        """Return the result of *work*, which sees the running turn. If the store hangs, leave it at the deadline."""
        seconds = self.settings.limits.store_seconds

        def after_erasures() -> _Result:
            # An erasure that broke off would keep its pair from writing.
            if self._store:
                finish_erasures(self._store, wait_seconds=seconds / 2)
            return work()

        try:
            return within(seconds, partial(contextvars.copy_context().run, after_erasures))
        except TimeoutError:
            raise StoreUnavailable(
                f"The store {self.location} did not answer within {seconds} s. A change may still be made when it does."
            ) from None

    def settle(self, tool: str, about: object, pair: object, *, took_effect: bool, call: str = "") -> Row:
        """Store a person's word on a call whose outcome is unknown, and return it. *call* is its id in the audit."""
        if not isinstance(took_effect, bool) or isinstance(about, list | tuple | set | dict):
            raise UsageError("settle takes one subject, and took_effect=True or False.")
        whose, history = self.pair(pair), self.recorder.history
        subjects = self.recorder.builder.subjects_by_key({"about": [about]})

        def work() -> Row:
            history.catch_up(time.monotonic() + self.settings.limits.store_seconds)
            return settle(history, whose, tool, about, subjects, call, took_effect)

        return self.in_time(work)

    def catch_up(self, timeout_seconds: float) -> bool:
        """Wait until all that any process here has recorded can be queried. False if that is not so in time."""
        return self.shipper is None or self.shipper.catch_up(timeout_seconds)

    def close(self) -> None:
        await_endings(EXIT_SECONDS)
        self.emitter.close()
        if self._store and not self.shipper:
            self._store.close()


class HasRuntime(Protocol):
    """The type of a `PipelineLog`, for the parts that lie below it and so cannot import it."""

    @property
    def runtime(self) -> Runtime: ...


def _project_of(service: str) -> str:
    """Return the service's name. Programs without one are told apart by their script, or else by their folder."""
    if not service.startswith(UNNAMED_SERVICE):
        return service
    script = Path(getattr(sys.modules.get("__main__"), "__file__", None) or sys.prefix).absolute()
    is_a_launcher = script.is_relative_to(sys.prefix) or "site-packages" in script.parts  # such as uvicorn
    return f"{service}/{digest(str(Path().absolute() if is_a_launcher else script), size=4)}"
