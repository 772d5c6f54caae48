"""Reads what must be known of a log before a condition can be compiled: its profiles, its names and its gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Self

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair, readable_by
from otel_novaberg.profiles.loading import restore_profile
from otel_novaberg.query.conditions import Condition
from otel_novaberg.query.names import Names
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Which kinds of name to read from the rows. Each takes a scan of the whole log, so only those needed are."""

    steps: bool = False  # tools, models, agents, nodes and scores
    choices: bool = False
    labels: bool = False

    @classmethod
    def of(cls, conditions: Sequence[Condition], declared: Names | None = None) -> Self:
        """Return what *conditions* need beyond the names that a profile has *declared*."""
        conditions = [condition for condition in conditions if not (declared and declared.declares(condition))]
        return cls(
            steps=any(each.tool or each.model or each.agent or each.node or each.score for each in conditions),
            # The tools that were on offer or asked for are values of the key `tool`.
            choices=any(
                each.tool or each.choice_keys or (each.value and not (each.label or each.score)) for each in conditions
            ),
            labels=any(each.label for each in conditions),
        )


@dataclass(frozen=True, kw_only=True)
class LogContext:
    profiles: Mapping[str, Profile]  # all that the store has, by fingerprint
    own_profiles: Sequence[Profile]  # those that the rows were recorded under, the newest first
    recorded: Row | None  # the names in the rows, if they were read
    records_calls: bool
    first: datetime | None  # when the log begins
    expired_before: datetime
    losses: Sequence[tuple[datetime, datetime, int]]  # from when, until when, and how many records

    @classmethod
    def read(cls, store: Store, pair: Pair | None, needs: Needs, settings: QuerySettings = NO_SETTINGS) -> Self:
        """Read the context of a pair's log, or with None that of all users, in one statement."""
        wanted = {"with_names": needs != Needs(), "with_choices": needs.choices, "with_labels": needs.labels}
        [row] = store.query("query/context", settings=settings, **readable_by(pair), **wanted)
        profiles = {key: profile for key, text in row["profiles"] if (profile := _restored(text))}
        newest_first = dict.fromkeys([row["newest_profile"], *sorted(row["own_profiles"])])
        moment = datetime.fromisoformat
        return cls(
            profiles=profiles,
            own_profiles=[profiles[key] for key in newest_first if key in profiles],
            recorded=row if wanted["with_names"] else None,
            records_calls=bool(row["records_calls"]),
            first=row["first"],
            expired_before=row["expired_before"],
            losses=[(moment(since), moment(until), records) for since, until, records, _ in row["losses"]],
        )

    @property
    def has_expired(self) -> bool:
        return self.expired_before.timestamp() > 0

    def names(self, profiles: Sequence[Profile] = ()) -> Names:
        """Return the names in the rows, and those of *profiles* or else of the log's own."""
        names = Names.of(profiles or self.own_profiles)
        names.records_calls = self.records_calls
        if self.recorded:
            names.add_recorded(self.recorded)
        return names


@lru_cache(maxsize=256)
def _restored(definition: str) -> Profile | None:
    """Return a stored profile, or None for one that this release cannot read. Its rows still have their own names."""
    try:
        return restore_profile(definition)
    except (UsageError, KeyError):
        return None
