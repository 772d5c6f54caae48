"""What needs a person: replies that the guard objected to, calls with an unknown outcome, and failures by cause."""

from dataclasses import dataclass, replace

from otel_novaberg.model.profile import Profile
from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.activity import MAX_ROWS
from otel_novaberg.turns.audit import given_actions
from otel_novaberg.turns.reader import TurnReader


@dataclass(frozen=True, kw_only=True)
class Attention:
    """Each row has its `first` and `last` time, and its number of `users`."""

    replies: list[Row]
    unknown_outcomes: list[Row]  # of any period, as they wait until someone settles them
    failures: list[Row]


def attention(reader: TurnReader, profile: Profile) -> Attention:
    """Return what needs a person in the reader's turns. The actions of *profile* count as they do in the audit."""
    failures = in_background(lambda: failures_by_cause(reader))
    unknown = in_background(lambda: _unknown_outcomes(reader, profile))
    replies = reader.query("activity/replies")
    return Attention(replies=replies, unknown_outcomes=unknown.result(), failures=failures.result())


def failures_by_cause(reader: TurnReader) -> list[Row]:
    return reader.query("activity/failures", limit=MAX_ROWS, failed_only=True)


def _unknown_outcomes(reader: TurnReader, profile: Profile) -> list[Row]:
    reader = replace(reader, since=EPOCH, until=END_OF_TIME)
    actions = {name for each in reader.state.profiles.values() for name in each.actions} | set(profile.actions)
    if not (actions and reader.query("activity/any_open_call", actions=sorted(actions))):
        return []
    return reader.query("activity/unknown_outcomes", given=given_actions(profile))
