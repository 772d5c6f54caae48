"""The three tests of one dimension's counts: dominance, never used, rare."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from otel_novaberg.model.outlook import Outlook
from otel_novaberg.model.profile import Dimension
from otel_novaberg.reflection.exact import binomial_tail, fisher_greater
from otel_novaberg.reflection.intention import MATTER_OF_COURSE, RESTS_BELOW, Count


@dataclass(frozen=True, kw_only=True)
class Tally:
    """One dimension over a window. Each mapping counts turns by value."""

    window_turns: int
    turns: int  # in which the agent's value was recorded
    agent: Mapping[str, int]
    user_turns: int = 0
    user: Mapping[str, int] = field(default_factory=dict)
    fitting: Mapping[str, int] = field(default_factory=dict)
    # The share that even choosing would give each value, where turns differ in what they have on offer.
    even_shares: Mapping[str, float] = field(default_factory=dict)


def dominant_value(tally: Tally, dimension: Dimension, outlook: Outlook) -> str | None:
    """Return the value above the threshold, if an even spread would rarely put any value that high."""
    if not dimension.variety or tally.turns < outlook.enough_turns:
        return None
    top = max(sorted(tally.agent), key=tally.agent.__getitem__)
    if tally.agent[top] / tally.turns <= outlook.dominance_share:
        return None
    shares = even_shares(tally, dimension)
    # The sum over all values: exact above one half, and a close upper bound below.
    by_chance = len(shares) * binomial_tail(tally.agent[top], tally.turns, shares.get(top, 1 / max(len(shares), 1)))
    return top if by_chance <= outlook.significance else None


def never_used(tally: Tally, dimension: Dimension, outlook: Outlook) -> list[str]:
    """Return the values that the agent lacks in a full window, though the user showed them or they fitted."""
    if not dimension.variety or tally.window_turns < outlook.window or tally.turns < outlook.enough_turns:
        return []
    shown, needed = (tally.user, outlook.user_uses) if tally.user_turns else (tally.fitting, outlook.fitting_turns)
    return [value for value in dimension.values if not tally.agent.get(value) and shown.get(value, 0) >= needed]


def rare(tally: Tally, dimension: Dimension, outlook: Outlook) -> list[str]:
    """Return the values that the agent hardly shows and the user does: Fisher's test, with Bonferroni's correction."""
    if not dimension.variety or tally.window_turns < outlook.window or tally.turns < outlook.enough_turns:
        return []

    def is_rare(value: str) -> bool:
        agent = Count(hits=tally.agent.get(value, 0), turns=tally.turns)
        user = Count(hits=tally.user.get(value, 0), turns=tally.user_turns)
        if user.hits < outlook.user_uses or agent.hits / agent.turns > outlook.rare_share:
            return False
        return fisher_greater(user, agent) * len(dimension.values) <= outlook.significance

    return [value for value in dimension.values if is_rare(value)]


def even_shares(tally: Tally, dimension: Dimension) -> Mapping[str, float]:
    if tally.even_shares:
        return tally.even_shares
    values = in_play(dimension, tally.agent)
    return dict.fromkeys(values, sum(tally.agent.values()) / max(tally.turns * len(values), 1))


def in_play(dimension: Dimension, agent: Mapping[str, int]) -> list[str]:
    """An agent that keeps away from forbidden values is not one-sided for that, so they count only once used."""
    return [value for value in dimension.values if value not in dimension.never_promote or agent.get(value)]


def starting_strength(top_share: float, outlook: Outlook) -> float:
    segments = list(pairwise(outlook.strength_line))
    (x0, y0), (x1, y1) = next((segment for segment in segments if top_share <= segment[1][0]), segments[-1])
    return min(max(y0 + (top_share - x0) * (y1 - y0) / (x1 - x0), RESTS_BELOW), MATTER_OF_COURSE)
