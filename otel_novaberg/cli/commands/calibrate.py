from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated

import typer

from otel_novaberg.cli.options import NO_DATA_HINT, FilterOptions
from otel_novaberg.cli.output import counted, percent, show, table, tell
from otel_novaberg.model.errors import UsageError

if TYPE_CHECKING:
    from otel_novaberg.experiments import Calibration

_HEADERS = (">N", ">dominance by chance", ">power", ">never used by chance", ">power", "")


def command(
    options: FilterOptions,
    windows: Annotated[str, typer.Option(help="The windows to try, in turns.")] = "20,30,50,75,100,150,200,300",
    block: Annotated[int, typer.Option(help="How many consecutive turns are resampled together.")] = 10,
    resamples: Annotated[int, typer.Option(help="How many windows are simulated for each rate.")] = 1000,
    seed: Annotated[int, typer.Option(help="The seed of the simulation's random numbers.")] = 0,
) -> None:
    """Find how many turns reflection must look at to tell a real pattern from chance."""
    from otel_novaberg.experiments import calibrate  # needs an extra, which the help must not

    try:
        lengths = [int(length) for length in windows.split(",")]
    except ValueError:
        raise UsageError("--windows takes numbers of turns, such as 50,100,200.") from None
    pair = options.named_pair()
    with options.opened() as runtime:
        result = calibrate(
            SimpleNamespace(runtime=runtime),  # a log would make its profile the store's default
            pair,
            windows=lengths,
            block_turns=block,
            resamples=resamples,
            seed=seed,
            progress=tell,
        )
    options.report(result, lambda: _show(result))


def _show(result: "Calibration") -> None:
    from otel_novaberg.experiments.calibration import MAX_BY_CHANCE, MIN_POWER

    if not result.turns:
        return tell(f"There are no turns to calibrate on. {NO_DATA_HINT}")
    if not result.dimensions:
        return tell("The profile has no dimension that wants variety, so there is no window to calibrate.")
    for each in result.dimensions:
        if not each.windows:
            show(f"{each.dimension}: {each.note}", "")
            continue
        rows = [
            (
                rates.window,
                *map(percent, (rates.dominance_by_chance, rates.dominance_power)),
                *map(percent, (rates.never_used_by_chance, rates.never_used_power)),
                "recommended" if rates.window == each.recommended else "",
            )
            for rates in each.windows
        ]
        facts = f"{counted(each.turns, 'turn')}, persistence {each.persistence:.2f}"
        show(f"{each.dimension}: {facts}{f'; {each.note}' if each.note else ''}", table(_HEADERS, rows), "")
    unsuited = ", ".join(each.dimension for each in result.dimensions if not each.recommended)
    advice = f"Recommended N: {result.recommended}" if result.recommended else "No N can be recommended"
    return show(
        f"{advice} (the profile has {result.window})."
        + (f" That leaves out {unsuited}." if unsuited and result.recommended else ""),
        f"Targets: at most {percent(MAX_BY_CHANCE)} by chance, and a power of at least {percent(MIN_POWER)}.",
        f"Made on a calibration set of {counted(result.turns, 'turn')} of {counted(result.pairs, 'pair')}, "
        "so it does not count as validation.",
    )
