"""Two simulated weeks of support conversations, one week for each release."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from otel_novaberg.demo.storage import LABELS, wait_until_stored, was_played
from otel_novaberg.demo.support import model
from otel_novaberg.demo.support.agent import SupportAgent
from otel_novaberg.demo.support.clock import simulated_time
from otel_novaberg.demo.support.shop import REFUND, RELEASES
from otel_novaberg.log import PipelineLog, connect
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import Pair
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.store.store import Store

AGENT = "support"
RETURNING = Pair("user-251", AGENT)  # who comes after those weeks, and asks for one refund twice
REJECTED = Pair("user-017", AGENT)  # the user of the last conversation, whose refund a person rejects
SEED = 1

_CONVERSATIONS = 300
_USERS = [f"user-{number:03}" for number in range(1, 251)]
_OPENINGS = {model.TRACK: 55, model.STATUS: 15, model.HELP: 15, model.DAMAGED: 15}
_CHANNELS = ("web", "app")
_APPROVED_SHARE = 0.75
_THANKS_SHARE = 0.25
_SOLVED_SHARE = 0.92  # of the conversations in which all tools succeeded
_PERIOD = timedelta(weeks=2)
_LAST_AGO = timedelta(minutes=20)
_BETWEEN_TURNS = timedelta(minutes=1)
_PROGRESS_EVERY = 100


@dataclass(frozen=True, kw_only=True)
class _Conversation:
    thread: str
    user_id: str
    began: datetime
    release: str
    channel: str
    messages: list[str]
    approves: bool


def is_played(store: Store) -> bool:
    return was_played(store, [*_USERS, RETURNING.user_id], AGENT, f"{_thread(_CONVERSATIONS)}-1")


def play(store: str, progress: Callable[[str], None]) -> None:
    """Play all conversations, and wait until the store has them.

    In those weeks the refund had no rule `once` yet, for which each of them would wait on the store.
    """
    dice, actions = random.Random(SEED), {REFUND: Action(about="order")}
    with connect(store, GENERIC, actions=actions, model=model.read_claims) as log:
        agent = SupportAgent(log, dice)
        for number, conversation in enumerate(_conversations(dice), 1):
            _play_one(log, agent, conversation, dice)
            if number % _PROGRESS_EVERY == 0:
                progress(f"Played {number} of {_CONVERSATIONS} conversations.")
        wait_until_stored(log)


def _play_one(log: PipelineLog, agent: SupportAgent, conversation: _Conversation, dice: random.Random) -> None:
    agent.shop.release = conversation.release
    thread, pair = conversation.thread, Pair(conversation.user_id, AGENT)
    labels = LABELS | {"release": conversation.release, "channel": conversation.channel}
    for place, text in enumerate(conversation.messages):
        at = conversation.began + place * _BETWEEN_TURNS
        with log.turn(f"{thread}-{place + 1}", pair, at=at, labels=labels, conversation=thread), simulated_time():
            messages = agent.answer(thread, text, approves=conversation.approves)
            if place == len(conversation.messages) - 1:
                went_well = not any(map(model.is_an_error, messages))
                log.score("solved", dice.random() < _SOLVED_SHARE and went_well, conversation=thread)


def _conversations(dice: random.Random) -> list[_Conversation]:
    end = datetime.now(UTC) - _LAST_AGO
    others = [user for user in _USERS if user != REJECTED.user_id]
    dice.shuffle(others)
    shares = sorted(dice.random() for _ in range(_CONVERSATIONS - 1))  # of the period that has passed
    planned = []
    for number, share in enumerate([*shares, 1], 1):
        is_last = number == _CONVERSATIONS
        opening = model.DAMAGED if is_last else dice.choices(list(_OPENINGS), list(_OPENINGS.values()))[0]
        closing = [model.THANKS] if not is_last and dice.random() < _THANKS_SHARE else []
        planned.append(
            _Conversation(
                thread=_thread(number),
                user_id=REJECTED.user_id if is_last else others[number % len(others)],
                began=end - (1 - share) * _PERIOD,
                release=RELEASES[share >= 0.5],
                channel=dice.choice(_CHANNELS),
                messages=[opening.format(order=f"A-{1000 + number}"), *closing],
                approves=not is_last and dice.random() < _APPROVED_SHARE,
            )
        )
    return planned


def _thread(number: int) -> str:
    return f"chat-{number:03}"
