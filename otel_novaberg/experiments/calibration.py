"""Finds the window length at which chance rarely gives a finding and a real pattern is still found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from otel_novaberg.experiments.host import Progress, await_records
from otel_novaberg.experiments.simulation import Rates, SimulatedWindows
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import DataSet
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import window
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.runtime import HasRuntime, Runtime

MAX_BY_CHANCE = 0.05
MIN_POWER = 0.8
MIN_TURNS = 50

_MAX_WINDOW = 2000
_MAX_RESAMPLES = 10_000
_MAX_PAIRS = 50
_MAX_TURNS_OF_A_PAIR = 2000


@dataclass(frozen=True, kw_only=True)
class DimensionCalibration:
    """The rates of one dimension. *recommended* is the shortest window that meets both targets."""

    dimension: str
    turns: int
    persistence: float | None = None
    recommended: int | None = None
    windows: tuple[Rates, ...] = ()
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The result of `calibrate`. *recommended* is the shortest window that suits all dimensions that have one."""

    data_set: DataSet = DataSet.CALIBRATION
    pairs: int
    turns: int
    window: int  # the profile's
    recommended: int | None
    dimensions: tuple[DimensionCalibration, ...]


def calibrate(
    log: HasRuntime,
    pair: Sequence[object] | None = None,
    *,
    windows: Iterable[int] = (20, 30, 50, 75, 100, 150, 200, 300),
    block_turns: int = 10,
    resamples: int = 1000,
    seed: int = 0,
    progress: Progress | None = None,
) -> Calibration:
    """Calibrate on *pair*, else on the turns labelled `set=calibration`, else on all that are not validation."""
    runtime, lengths = log.runtime, sorted(set(windows))
    if not lengths or lengths[0] < 2 or lengths[-1] > _MAX_WINDOW:
        raise UsageError(f"A window has 2 to {_MAX_WINDOW} turns.")
    if not (1 <= block_turns <= _MAX_WINDOW and 100 <= resamples <= _MAX_RESAMPLES and seed >= 0):
        raise UsageError(
            f"A block has 1 to {_MAX_WINDOW} turns, resamples are 100 to {_MAX_RESAMPLES}, and a seed is 0 or more."
        )
    await_records(runtime)
    conversations = _conversations(runtime, None if pair is None else runtime.pair(pair))
    return calibrated(conversations, runtime.profile, lengths, block_turns, resamples, seed, progress)


def calibrated(
    conversations: Sequence[Sequence[TurnFacts]],
    profile: Profile,
    lengths: Sequence[int],
    block_turns: int,
    resamples: int,
    seed: int,
    progress: Progress | None = None,
) -> Calibration:
    turns = [turn for conversation in conversations for turn in conversation]
    results = []
    for name, dimension in profile.dimensions.items():
        if not dimension.variety:
            continue
        if (recorded := sum(1 for turn in turns if turn.agent.get(name))) < MIN_TURNS:
            note = f"not enough data: {recorded} of {MIN_TURNS} turns"
            results.append(DimensionCalibration(dimension=name, turns=recorded, note=note))
            continue
        if progress:
            progress(f"Resampling {name}")
        simulated = SimulatedWindows(
            conversations, name, dimension, lengths=lengths, block_turns=block_turns, resamples=resamples, seed=seed
        )
        results.append(_judged(name, simulated, profile))
    suited = [{rates.window for rates in each.windows if _meets_targets(rates)} for each in results if each.recommended]
    return Calibration(
        pairs=len(conversations),
        turns=len(turns),
        window=profile.reflection.window,
        recommended=min(set.intersection(*suited), default=None) if suited else None,
        dimensions=tuple(results),
    )


def _judged(name: str, simulated: SimulatedWindows, profile: Profile) -> DimensionCalibration:
    if simulated.agent.persistence is None:
        note = "the value never changes, so nothing shows how long a mood lasts"
        return DimensionCalibration(dimension=name, turns=simulated.seen.turns, note=note)
    rates = simulated.rates(profile.reflection)
    recommended = next((each.window for each in rates if _meets_targets(each)), None)
    return DimensionCalibration(
        dimension=name,
        turns=simulated.seen.turns,
        persistence=simulated.agent.persistence,
        recommended=recommended,
        windows=tuple(rates),
        note=None if recommended else "none of these windows meets both targets",
    )


def _meets_targets(rates: Rates) -> bool:
    by_chance = (rates.dominance_by_chance, rates.never_used_by_chance)
    power = (rates.dominance_power, rates.never_used_power)
    rare_by_chance = all(rate is None or rate <= MAX_BY_CHANCE for rate in by_chance)
    return rare_by_chance and all(rate is None or rate >= MIN_POWER for rate in power)


def _conversations(runtime: Runtime, pair: Pair | None) -> list[list[TurnFacts]]:
    rows = [] if pair else runtime.store.query("experiments/calibration_pairs", limit=_MAX_PAIRS)
    labelled = [row for row in rows if row["labelled"]]
    pairs = [pair] if pair else [Pair(row["user_id"], row["character_id"]) for row in labelled or rows]

    def serves(turn: TurnFacts) -> bool:
        label = turn.labels.get("set")
        return label == DataSet.CALIBRATION if labelled else label != DataSet.VALIDATION

    loaded = (list(filter(serves, window.load(runtime, each, limit=_MAX_TURNS_OF_A_PAIR))) for each in pairs)
    return [conversation for conversation in loaded if conversation]
