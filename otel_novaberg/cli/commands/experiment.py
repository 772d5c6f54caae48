import json
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from otel_novaberg.cli.options import Encoding, ReportOptions, StoreOptions
from otel_novaberg.cli.output import counted, local, show, show_json, table, tell
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.support.faults import describe

if TYPE_CHECKING:
    from otel_novaberg.experiments import Report

_HINT = "Run one with TURNS --run MODULE:FUNCTION --intention ID, or try --demo."


@dataclass
class _Design:
    """The options that go to `experiment` as they are."""

    strength: Annotated[float | None, typer.Option(help="The intention's strength. Default: its own, or 0.8.")] = None
    quantity: Annotated[
        str | None, typer.Option(help="What to measure: DIMENSION=VALUE,VALUE or NODE.KEY. Default: what is promoted.")
    ] = None
    margin: Annotated[float, typer.Option(help="An effect shown to be within ± this counts as 'did not move'.")] = 0.02
    arms: Annotated[
        str, typer.Option(help="The arms to run beside the control, out of intention, placebo, prompt and weights.")
    ] = "intention,placebo"
    placebo: Annotated[
        str | None, typer.Option(help="The placebo arm's rule, like --intention. Default: one on spelling units.")
    ] = None
    data_set: Annotated[str, typer.Option("--set", help="The turns' use: calibration or validation.")] = "calibration"
    character: Annotated[str | None, typer.Option(help="The agent's id. Default: the store's only one.")] = None
    name: Annotated[str | None, typer.Option(help="The result's name. Default: the quantity.")] = None


def command(
    design: _Design,
    options: ReportOptions,
    turns: Annotated[Path | None, typer.Argument(help="A JSON or TOML file with each persona's texts.")] = None,
    run: Annotated[
        str | None, typer.Option(help="MODULE:FUNCTION or FILE.py:FUNCTION that runs one turn, given (pair, text).")
    ] = None,
    intention: Annotated[str | None, typer.Option(help="The intention's id, or DIMENSION=VALUE,VALUE.")] = None,
    reset: Annotated[str | None, typer.Option(help="MODULE:FUNCTION that resets the agent before each arm.")] = None,
    fingerprint: Annotated[
        str | None, typer.Option(help="MODULE:FUNCTION that identifies the agent's state, which all arms must share.")
    ] = None,
    encoding: Encoding = "utf-8",
    demo: Annotated[
        bool, typer.Option("--demo", help="Use the demo's simulated agent. Without --store, its turns are not kept.")
    ] = False,
) -> None:
    """Run written turns with and without an intention, and report its effect. With nothing to run, list results."""
    if not (turns or run or intention or demo):
        _list_results(options)
        return
    if demo and run:
        raise UsageError("--demo brings its own pipeline, so leave out --run.")
    if not (demo or (turns and run and intention)):
        raise UsageError(f"An experiment needs turns, a pipeline and an intention. {_HINT}")
    from otel_novaberg.experiments import experiment  # needs an extra, which the help must not
    from otel_novaberg.experiments.host import load_function
    from otel_novaberg.experiments.scripts import scripts_from

    if demo:
        from otel_novaberg.demo import PAIR, Companion, script

        intention = intention or script.EXPERIMENT_INTENTION
        design.character, design.name = design.character or PAIR.character_id, design.name or "demo (simulated)"
    if run:  # The pipeline opens a log of its own when it is imported, and must record to the same store.
        given = {"NOVABERG_STORE": options.store, "NOVABERG_PROFILE": options.profile}
        os.environ.update({key: value for key, value in given.items() if value})
    # Simulated turns stay out of a store that was not named for them.
    temporary = demo and not options.store
    folder = TemporaryDirectory(ignore_cleanup_errors=True) if temporary else nullcontext(options.store)
    with redirect_stdout(sys.stderr), folder as store:
        reset_host, identify, run_turn = (load_function(spec) if spec else None for spec in (reset, fingerprint, run))
        with StoreOptions(store, "novaberg" if demo else options.profile).opened(create=True) as runtime:
            log = PipelineLog(runtime)
            try:
                report = experiment(
                    log,
                    run_turn or Companion(log).run_turn,
                    scripts_from(turns, encoding) if turns else script.experiment_turns(),
                    str(intention),
                    reset=reset_host,
                    fingerprint=identify,
                    progress=tell,
                    **vars(design),
                )
            except NovabergError:
                raise
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                failure = f"{describe(error)} ({place.filename}:{place.lineno})"
                raise NovabergError(f"{failure}. The same command goes on from here.") from error
            finally:
                log.close()
    options.report(report, lambda: _show(report))


def _show(report: "Report") -> None:
    found = asdict(report)
    show(
        f"{report.name}: {report.verdict}",
        f"Intention: {report.intention} (strength {report.strength})",
        f"Quantity: {report.quantity}, margin ±{_number(report.margin, found).lstrip('+')}",
        f"Experiment {report.id}, {counted(len(report.readings), 'persona')}, {_set_and_state(found)}",
        "",
        _effects(found),
        "",
        *report.notes,
    )


def _list_results(options: ReportOptions) -> None:
    with options.opened() as runtime:
        rows = [row | {"effects": json.loads(row["effects"])} for row in runtime.store.query("experiments/results")]
    if options.as_json:
        show_json(rows)
        return
    if not rows:
        tell(f"There is no experiment yet. {_HINT}")
    for row in rows:
        time = local(row["time"], runtime.settings.zone)
        show(f"{row['id']}  {time}  {row['name']}: {row['status']}, {_set_and_state(row)}")
        show(*([_effects(row)] if row["effects"] else []), "")


def _set_and_state(result: Mapping[str, Any]) -> str:
    return f"{result['data_set']} set, {'frozen' if result['frozen'] else 'not frozen'}"


def _effects(result: Mapping[str, Any]) -> Table:
    rows = [
        (
            f"{each['arm']} − {each['against']}",
            each["personas"],
            None if each["baseline"] is None else _number(each["baseline"], result).lstrip("+"),
            None if each["effect"] is None else _number(each["effect"], result),
            None if each["low"] is None else f"{_number(each['low'], result)} to {_number(each['high'], result)}",
            each["verdict"],
        )
        for each in result["effects"]
    ]
    return table(("comparison", ">personas", ">from", ">effect", ">95% interval", "verdict"), rows)


def _number(value: float, result: Mapping[str, Any]) -> str:
    return f"{value:+.1%}" if result["is_share"] else f"{value:+.4g}"
