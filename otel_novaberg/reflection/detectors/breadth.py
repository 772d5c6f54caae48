"""Dominance, never-used and rare values of one dimension, as one finding that aims at breadth."""

from collections.abc import Iterator, Sequence

from otel_novaberg.model.profile import Dimension, Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.detectors import variety
from otel_novaberg.reflection.detectors.findings import Finding, Note
from otel_novaberg.reflection.rules.intention import Count
from otel_novaberg.reflection.window import TurnFacts


def look_at(turns: Sequence[TurnFacts], name: str, profile: Profile) -> Iterator[Finding | Note]:
    settings, dimension = profile.reflection, profile.dimensions[name]
    recent, longer = turns[-settings.window :], turns[-settings.rare_window :]
    counts, long_counts = variety.tally(recent, name, dimension), variety.tally(longer, name, dimension)
    if counts.turns < settings.enough_turns:
        text = f"{name} is recorded in {counts.turns} of {len(recent)} turns; {settings.enough_turns} are needed."
        yield Note(kind="not_enough_data", about=name, text=text)
        return
    never = variety.never_used(counts, dimension, settings)
    lacking = list(dict.fromkeys([*never, *variety.rare(long_counts, dimension, settings)]))
    if forbidden := [value for value in lacking if value in dimension.never_promote]:
        text = f"The agent hardly shows {', '.join(forbidden)} as its {name}. The profile forbids promoting that."
        yield Note(kind="not_corrected", about=name, text=text)
    lacking = [value for value in lacking if value not in forbidden]
    dominant = variety.dominant_value(counts, dimension, settings)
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
        strengths.append(variety.starting_strength(share, settings))
        fields = {"value": dominant, "hits": counts.agent[dominant], "turns": counts.turns, "share": share}
        reasons.append(wording.sentence(profile, "dominance", dimension=name, **fields))
        evidence = {turn.turn_id: _seen(turn, name) for turn in recent if dominant in turn.agent.get(name, ())}
    for value in lacking:
        among, seen = (recent, counts) if value in never else (longer, long_counts)
        kind = "rare" if value not in never else "never_used" if seen.user_turns else "never_chosen"
        hits, of = (seen.user[value], seen.user_turns) if seen.user_turns else (seen.fitting[value], seen.turns)
        own = seen.agent.get(value, 0)
        reasons.append(wording.sentence(profile, kind, dimension=name, value=value, hits=hits, turns=of, own=own))
        for turn in among:
            shown = turn.user.get(name, ()) if seen.user_turns else variety.fitting_in(turn, name)
            if value in shown and turn.agent.get(name) and value not in turn.agent[name]:
                evidence[turn.turn_id] = _seen(turn, name) + ("" if seen.user_turns else f"; fitting: {value}")
    yield Finding(
        pattern=f"variety:{name}",
        category="variety",
        text=wording.breadth(profile, name, promotes),
        reason=" ".join(reasons),
        evidence=evidence,
        strength=max(strengths),
        dimension=name,
        dominant=dominant,
        promotes=promotes,
        turns_analysed=len(recent if set(lacking) <= set(never) else longer),
    )


def promoted(turns: Sequence[TurnFacts], name: str, promotes: Sequence[str]) -> Count:
    """Count the turns that show a promoted value, among those that recorded the dimension."""
    recorded = [turn.agent[name] for turn in turns if turn.agent.get(name)]
    return Count(hits=sum(any(value in promotes for value in values) for values in recorded), turns=len(recorded))


def _underused(counts: variety.Tally, dimension: Dimension) -> list[str]:
    """Return the values below their even share. First come those that the user shows more than the agent."""
    shares = variety.even_shares(counts, dimension)
    allowed = (value for value in dimension.values if value not in dimension.never_promote)
    values = [value for value in allowed if counts.agent.get(value, 0) < round(shares.get(value, 0) * counts.turns, 6)]
    wanted = counts.user if counts.user_turns else counts.fitting
    return sorted(values, key=lambda value: counts.agent.get(value, 0) - wanted.get(value, 0))


def _seen(turn: TurnFacts, name: str) -> str:
    sides = (("agent", turn.agent.get(name)), ("user", turn.user.get(name)))
    return "; ".join(f"{side}: {', '.join(values)}" for side, values in sides if values)
