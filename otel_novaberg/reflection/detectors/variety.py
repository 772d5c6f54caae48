"""Detects a one-sided dimension by three tests: one value dominates, is never used, or is rare."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from otel_novaberg.model.profile import Dimension, Profile
from otel_novaberg.model.profile_tables import ReflectionSettings
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.detectors.findings import Finding, Note
from otel_novaberg.reflection.rules.intention import MATTER_OF_COURSE, RESTS_BELOW, Intention
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.support.significance import Count, binomial_tail, fisher_greater

CATEGORY = "variety"


@dataclass(frozen=True, kw_only=True)
class Tally:
    """One dimension over a window. Each mapping counts turns by value."""

    window_turns: int
    turns: int  # in which the agent's value was recorded
    agent: Mapping[str, int]
    user_turns: int
    user: Mapping[str, int]
    fitting: Mapping[str, int]
    # The share that even choosing would give each value, where turns differ in what they have on offer.
    even_shares: Mapping[str, float]
    persistence: float = 0  # how much more often than by chance a value repeats in this pair's history, from 0 to 1

    def independent(self, hits: int, turns: int, rounded: Callable[[float], int] = round) -> Count:
        """Return a count as one of independent turns. Ten turns in one mood are no more evidence than one or two."""
        worth = (1 - self.persistence) / (1 + self.persistence)
        return Count(hits=min(rounded(hits * worth), round(turns * worth)), turns=round(turns * worth))


def detect(turns: Sequence[TurnFacts], profile: Profile, known: Mapping[str, Intention]) -> Iterator[Finding | Note]:
    """Yield at most one finding for each dimension that wants variety."""
    for name, dimension in profile.dimensions.items():
        if dimension.variety:
            yield from _in_dimension(turns, name, profile)


def successes(rule: Intention, turns: Sequence[TurnFacts]) -> Count:
    """Count the turns that show a value which *rule* promotes, among those that recorded its dimension."""
    recorded = [values for turn in turns if (values := turn.agent.get(rule.dimension or ""))]
    return Count(hits=sum(any(value in rule.promotes for value in values) for values in recorded), turns=len(recorded))


def tally(turns: Sequence[TurnFacts], name: str, dimension: Dimension) -> Tally:
    recorded = [turn for turn in turns if turn.agent.get(name)]
    agent = Counter(value for turn in recorded for value in turn.agent[name])
    # An even spread covers a forbidden value only once the agent has used it.
    usual = [value for value in dimension.values if value not in dimension.never_promote or agent[value]]
    shares: defaultdict[str, float] = defaultdict(float)
    for turn in recorded:
        on_offer = {value for value in turn.offered.get(name) or usual if value in usual} | set(turn.agent[name])
        for value in on_offer:
            shares[value] += len(turn.agent[name]) / len(on_offer) / len(recorded)
    return Tally(
        window_turns=len(turns),
        turns=len(recorded),
        agent=agent,
        user_turns=sum(1 for turn in turns if turn.user.get(name)),
        user=Counter(value for turn in turns for value in turn.user.get(name, ())),
        fitting=Counter(value for turn in recorded for value in set(fitting_in(turn, name))),
        even_shares=dict(shares),
    )


def fitting_in(turn: TurnFacts, name: str) -> Sequence[str]:
    """Return the values that fitted in *turn*. If the host does not rate them, that is all it offered."""
    return turn.offered.get(f"{name}.fitting", turn.offered.get(name, ()))


def dominant_value(counts: Tally, dimension: Dimension, settings: ReflectionSettings) -> str | None:
    """Return the value above the threshold, if an even spread would rarely put any value that high."""
    if not dimension.variety or counts.turns < settings.enough_turns:
        return None
    top = max(sorted(counts.agent), key=counts.agent.__getitem__)
    if counts.agent[top] / counts.turns <= settings.dominance_share:
        return None
    shares = counts.even_shares
    # The sum over all values: exact above one half, and a close upper bound below.
    by_chance = len(shares) * binomial_tail(counts.agent[top], counts.turns, shares.get(top, 1 / len(shares)))
    return top if by_chance <= settings.significance else None


def never_used(counts: Tally, dimension: Dimension, settings: ReflectionSettings) -> list[str]:
    """Return the values that the agent lacks in a full window, though the user showed them or they fitted."""
    if counts.window_turns < settings.window or counts.turns < settings.enough_turns:
        return []
    shown, needed = (counts.user, settings.user_uses) if counts.user_turns else (counts.fitting, settings.fitting_turns)
    unused = [value for value in dimension.values if not counts.agent.get(value) and shown.get(value, 0) >= needed]
    return [value for value in unused if _beats_chance(counts, value, dimension, settings)]


def rare(counts: Tally, dimension: Dimension, settings: ReflectionSettings) -> list[str]:
    """Return the values that the agent hardly shows and the user does."""
    if counts.window_turns < settings.window or counts.turns < settings.enough_turns:
        return []
    return [
        value
        for value in dimension.values
        if counts.user.get(value, 0) >= settings.user_uses
        and counts.agent.get(value, 0) / counts.turns <= settings.rare_share
        and _beats_chance(counts, value, dimension, settings)
    ]


def _beats_chance(counts: Tally, value: str, dimension: Dimension, settings: ReflectionSettings) -> bool:
    """Whether an agent with the user's habits, or one that chooses evenly, would hardly show *value* this seldom.

    That is Fisher's test, with Bonferroni's correction for the values that were shown.
    """
    agent = counts.independent(counts.agent.get(value, 0), counts.turns, math.ceil)
    if counts.user_turns:
        by_chance = fisher_greater(counts.independent(counts.user[value], counts.user_turns), agent)
    else:
        by_chance = (1 - min(counts.even_shares.get(value, 0), 1)) ** agent.turns
    shown = sum(1 for other in dimension.values if (counts.user if counts.user_turns else counts.fitting).get(other))
    return by_chance * shown <= settings.significance


def persistence(conversations: Sequence[Sequence[str | None]]) -> float | None:
    """Return Cohen's kappa between each value and the next, against each list's own shares. None if none changes."""
    repeats = by_chance = steps = 0.0
    for conversation in conversations:
        values = [value for value in conversation if value is not None]
        if len(set(values)) > 1:
            steps += len(values) - 1
            repeats += sum(first == second for first, second in pairwise(values))
            by_chance += sum(count * (count - 1) for count in Counter(values).values()) / len(values)
    return max((repeats - by_chance) / (steps - by_chance), 0.0) if steps else None


def first_value(values: Mapping[str, Sequence[str]], name: str) -> str | None:
    return next(iter(values.get(name, ())), None)


def _starting_strength(top_share: float, settings: ReflectionSettings) -> float:
    segments = list(pairwise(settings.strength_line))
    (x0, y0), (x1, y1) = next((segment for segment in segments if top_share <= segment[1][0]), segments[-1])
    return min(max(y0 + (top_share - x0) * (y1 - y0) / (x1 - x0), RESTS_BELOW), MATTER_OF_COURSE)


def _in_dimension(turns: Sequence[TurnFacts], name: str, profile: Profile) -> Iterator[Finding | Note]:
    settings, dimension = profile.reflection, profile.dimensions[name]
    recent, longer = turns[-settings.window :], turns[-settings.rare_window :]
    sides = [[first_value(turn.agent, name) for turn in longer], [first_value(turn.user, name) for turn in longer]]
    counts, long_counts = (
        replace(tally(part, name, dimension), persistence=persistence(sides) or 0) for part in (recent, longer)
    )
    if counts.turns < settings.enough_turns:
        text = f"{name} is recorded in {counts.turns} of {len(recent)} turns; {settings.enough_turns} are needed."
        yield Note(kind="not_enough_data", about=name, text=text)
        return
    never = never_used(counts, dimension, settings)
    lacking = list(dict.fromkeys([*never, *rare(long_counts, dimension, settings)]))
    if forbidden := [value for value in lacking if value in dimension.never_promote]:
        text = f"The agent hardly shows {', '.join(forbidden)} as its {name}. The profile forbids promoting that."
        yield Note(kind="not_corrected", about=name, text=text)
    lacking = [value for value in lacking if value not in forbidden]
    dominant = dominant_value(counts, dimension, settings)
    promotes = list(dict.fromkeys([*lacking, *(_underused(counts, dimension) if dominant else ())]))
    if not promotes:
        if dominant:
            text = f"{dominant} dominates {name}, but there is no other value that may be promoted."
            yield Note(kind="not_corrected", about=name, text=text)
        return

    reasons, evidence = [], {}
    strengths = [settings.start_strength] if lacking else []
    if dominant:
        share = counts.agent[dominant] / counts.turns
        strengths.append(_starting_strength(share, settings))
        fields = {"value": dominant, "hits": counts.agent[dominant], "turns": counts.turns, "share": share}
        reasons.append(wording.sentence(profile, "dominance", dimension=name, **fields))
        evidence = {turn.turn_id: _evidence_text(turn, name) for turn in recent if dominant in turn.agent.get(name, ())}
    for value in lacking:
        among, seen = (recent, counts) if value in never else (longer, long_counts)
        kind = "rare" if value not in never else "never_used" if seen.user_turns else "never_chosen"
        hits, of = (seen.user[value], seen.user_turns) if seen.user_turns else (seen.fitting[value], seen.turns)
        own = seen.agent.get(value, 0)
        reasons.append(wording.sentence(profile, kind, dimension=name, value=value, hits=hits, turns=of, own=own))
        for turn in among:
            shown = turn.user.get(name, ()) if seen.user_turns else fitting_in(turn, name)
            if value in shown and turn.agent.get(name) and value not in turn.agent[name]:
                evidence[turn.turn_id] = _evidence_text(turn, name) + ("" if seen.user_turns else f"; fitting: {value}")
    yield Finding(
        pattern=f"{CATEGORY}:{name}",
        category=CATEGORY,
        text=wording.variety_sentence(profile, name, promotes),
        reason=" ".join(reasons),
        evidence=evidence,
        strength=max(strengths),
        dimension=name,
        dominant=dominant,
        promotes=promotes,
        turns_analysed=len(recent if set(lacking) <= set(never) else longer),
    )


def _underused(counts: Tally, dimension: Dimension) -> list[str]:
    """Return the values below their even share. First come those that the user shows more than the agent."""
    shares = counts.even_shares
    allowed = (value for value in dimension.values if value not in dimension.never_promote)
    values = [value for value in allowed if counts.agent.get(value, 0) < round(shares.get(value, 0) * counts.turns, 6)]
    wanted = counts.user if counts.user_turns else counts.fitting
    return sorted(values, key=lambda value: counts.agent.get(value, 0) - wanted.get(value, 0))


def _evidence_text(turn: TurnFacts, name: str) -> str:
    sides = (("agent", turn.agent.get(name)), ("user", turn.user.get(name)))
    return "; ".join(f"{side}: {', '.join(values)}" for side, values in sides if values)
