"""Topics: subjects that the agent should read up on.

A new topic first passes the gate, where a knowledge source may filter it as known. It then waits until the host
acknowledges it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic import TypeAdapter

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import PAIR_TYPES, Pair, may_read
from otel_novaberg.reflection.detectors.findings import Note
from otel_novaberg.reflection.rules.intention import Intention, Owner
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import describe_without_content, report
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

ENTITY = "topic"

UNGATED, KNOWN, WAITING, ACKNOWLEDGED = "ungated", "known", "waiting", "acknowledged"

_MAX_SOURCE_CHARS = 300


@dataclass(frozen=True, kw_only=True)
class Topic:
    """A subject to read up on, for the host's own research queue. It does not say which agent should take it."""

    id: str
    pair: Pair
    subject: str
    reason: str
    salience: float
    quelle: str = "selbstreflexion"
    status: str = UNGATED
    gated: bool = False  # whether a knowledge source judged it
    known_from: str | None = None
    intention: str = ""
    evidence: tuple[str, ...] = ()
    created: datetime
    revision: int = 0
    id_source: str = field(default="", repr=False)  # as that of its intention


# Returns what covers the topic, such as a note's name, or None if nothing does.
Knowledge = Callable[[Topic], object]

_ADAPTER = TypeAdapter(Topic)


def of_pair(store: Store, pair: Pair) -> list[Topic]:
    """Return all of a pair's topics, most salient first."""
    found = (event.as_value(_ADAPTER) for event in events.query(store, "reflection/topics", **pair._asdict()))
    own = (replace(one, pair=PAIR_TYPES[one.id_source](*pair)) for one in found if may_read(pair, one.id_source))
    return sorted(own, key=lambda topic: (-topic.salience, topic.created, topic.id))


def filter_rate(store: Store, pair: Pair) -> Row:
    """Return how many of the pair's topics were `proposed`, `judged` and `filtered` as known."""
    return store.query("reflection/filter_rate", **pair._asdict())[0]


def proposed(subject: str, rule: Intention, pair: Pair, now: datetime) -> Topic:
    return Topic(
        id=Owner(pair=pair).key(f"{ENTITY}:{rule.keyed_by}{rule.pattern}"),
        id_source=rule.id_source,
        pair=pair,
        subject=subject,
        reason=rule.reason,
        salience=rule.strength,
        intention=rule.id,
        evidence=rule.evidence,
        created=rule.created or now,
    )


def submit(
    store: Store, pair: Pair, proposals: Iterable[Topic], knowledge: Knowledge | None, now: datetime
) -> tuple[list[Topic], list[Note]]:
    """Gate the new topics, and those that no source has judged yet. Return them, and what went wrong."""
    with events.lock(store, ENTITY, Owner(pair=pair).key()):
        stored = {topic.id: topic for topic in of_pair(store, pair)}
        entering = {
            topic.id: topic for topic in stored.values() if topic.status in (UNGATED, WAITING) and not topic.gated
        }
        for topic in proposals:
            old = stored.get(topic.id)
            # A subject enters again only with a rule that has ended and been formed anew.
            if old is None or (old.status in (KNOWN, ACKNOWLEDGED) and topic.created > old.created):
                entering[topic.id] = topic
        judged, notes = [], []
        for topic in entering.values():
            try:
                judged.append(_gated(topic, knowledge))
            except Exception as error:
                report("The knowledge source failed; the topic stays at the gate", error)
                judged.append(topic)
                text = f"The knowledge source failed, so the next cycle asks again: {describe_without_content(error)}"
                notes.append(Note(kind="gate_failed", about=topic.id, text=text))
        changed = [
            replace(topic, revision=stored[topic.id].revision + 1) if topic.id in stored else topic
            for topic in judged
            if topic != stored.get(topic.id)
        ]
        events.append(store, *(_as_event(topic, now) for topic in changed))
    return changed, notes


def acknowledge(store: Store, pair: Pair, topic_id: str, now: datetime) -> Topic:
    """Mark a waiting topic as taken. Doing so twice is harmless, so a host may repeat it after a crash."""
    with events.lock(store, ENTITY, Owner(pair=pair).key()):
        event = events.latest(store, ENTITY, topic_id)
        if event is None or event.pair != pair or not may_read(pair, event.payload.get("id_source", "")):
            raise UsageError(f"This pair has no topic {topic_id[:80]!r}.")
        topic = event.as_value(_ADAPTER)
        if topic.status == UNGATED:
            raise UsageError(f"The topic {topic_id} has not passed the gate yet.")
        if topic.status == WAITING:
            topic = replace(topic, status=ACKNOWLEDGED, revision=topic.revision + 1)
            events.append(store, _as_event(topic, now))
    return topic


def _gated(topic: Topic, knowledge: Knowledge | None) -> Topic:
    if knowledge is None:
        return replace(topic, status=WAITING)
    if source := knowledge(topic):
        return replace(topic, status=KNOWN, gated=True, known_from=masked(encodable(str(source)))[:_MAX_SOURCE_CHARS])
    return replace(topic, status=WAITING, gated=True)


def _as_event(topic: Topic, now: datetime) -> events.Event:
    payload = _ADAPTER.dump_python(topic, mode="json", exclude={"id", "pair", "revision"})
    return events.Event(ENTITY, topic.id, topic.revision, now, payload, topic.pair)
