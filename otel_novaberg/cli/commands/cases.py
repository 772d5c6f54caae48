"""The commands for judgement contracts: `case` and `review`."""

import getpass
import json
from typing import Annotated

import typer

from otel_novaberg.cli import case_tables
from otel_novaberg.cli.options import FilterOptions
from otel_novaberg.cli.output import counted, show, show_json, tell
from otel_novaberg.contracts import cases, reports
from otel_novaberg.contracts.fields import parsed_changes
from otel_novaberg.contracts.judgement import Signature
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime


def case_command(
    options: FilterOptions,
    case_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A case. Default: list the latest.")] = None,
) -> None:
    """Show a case's chain of judgements, with what is stale or waiting."""
    pair = options.named_pair()
    with options.opened() as runtime:
        if case_id is None:
            latest = reports.latest_cases(runtime.store, pair)
            return options.report(latest, lambda: case_tables.show_cases(latest, runtime.settings.zone))
        case = reports.case_report(case_id, cases.known_chain(runtime, case_id, pair))
    return options.report(case, lambda: case_tables.show_case(case))


def review_command(
    options: FilterOptions,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="A judgement's, case's or compensation's id. Default: list the queues."),
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Accept the judgement's result.")] = False,
    correct: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="Correct a field of the result. Repeatable.")
    ] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Reject the result, which stops its case.")] = False,
    done: Annotated[bool, typer.Option("--done", help="Mark the compensation ID as done.")] = False,
    reviewer: Annotated[str | None, typer.Option(help="Who signs the review. Default: your login name.")] = None,
    note: Annotated[str, typer.Option(help="A reason to store with the review.")] = "",
    revision: Annotated[int | None, typer.Option(help="Save only if the judgement is still at this revision.")] = None,
    contract: Annotated[str | None, typer.Option(help="List, report or export only this contract.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=100_000, help="How many judgements of each queue to list.")
    ] = reports.DEFAULT_LIMIT,
    report: Annotated[bool, typer.Option("--report", help="Show each contract's threshold and error rates.")] = False,
    export: Annotated[bool, typer.Option("--export", help="Print the reviews of --contract as eval examples.")] = False,
) -> None:
    """Show the judgements that wait for a person, and accept, correct or reject one."""
    flags = {"accept": accept, "correct": correct, "reject": reject, "done": done, "report": report, "export": export}
    task = _one_task([flag for flag, given in flags.items() if given], name)
    pair = options.named_pair()
    with options.opened() as runtime:
        if name is None:
            return _overview(runtime, task, pair, contract, limit, as_json=options.as_json)
        if task == "done":
            closed = cases.compensate(runtime, name, pair, by := _signature(runtime, reviewer, note))
            message = f"Done, by {closed['done']['name']}: {closed['what']}"
            if closed["done"]["time"] != by.time:
                tell("It had been closed before, so your name and note were not saved.")
            return options.report(closed, lambda: show(message))
        judgement = cases.find_judgement(runtime, name, pair)
        if task:
            by, changes = _signature(runtime, reviewer, note), parsed_changes(judgement.schema, correct or [])
            judgement = cases.submit_review(runtime, judgement, task, by, changes, revision)
    step = reports.step_report(judgement)
    if options.as_json:
        return show_json(step)
    return case_tables.show_review(step) if task else case_tables.show_judgement(step, runtime.settings.zone)


def _one_task(tasks: list[str], name: str | None) -> str | None:
    if len(tasks) > 1:
        raise UsageError(f"Pass only one of {' and '.join(f'--{task}' for task in tasks)}.")
    if tasks and (tasks[0] in ("report", "export")) == (name is not None):
        advice = "takes no ID; use --contract NAME" if name is not None else "needs an ID, as `review` lists them"
        raise UsageError(f"--{tasks[0]} {advice}.")
    return tasks[0] if tasks else None


def _overview(
    runtime: Runtime, task: str | None, pair: Pair | None, contract: str | None, limit: int, *, as_json: bool
) -> None:
    store = runtime.store
    if contract is not None or task == "export":
        known = reports.contract_names(store)
        if contract not in known:
            problem = "--export needs --contract NAME." if contract is None else f"There is no contract {contract!r}."
            raise UsageError(f"{problem} {suggestion(contract or '', known) if known else 'The store has none.'}")
    if task == "export" and contract:
        return _export(runtime, pair, contract, as_json=as_json)
    if task == "report":
        versions = reports.contract_versions(store, contract)
        return show_json(versions) if as_json else case_tables.show_versions(versions)
    all_sizes = reports.queue_sizes(store, pair)
    sizes = {name: size for name, size in all_sizes.items() if contract in (None, name)}
    queue = [reports.step_report(judgement) for judgement in reports.queue(store, pair, contract, limit)]
    compensations = reports.open_compensations(store, pair, contract)
    if as_json:
        return show_json({"queue": queue, "queue_sizes": sizes, "compensations": compensations})
    in_all = sum((reports.queue_sizes(store, None) if pair else all_sizes).values())
    return case_tables.show_queues(queue, sizes, compensations, elsewhere=in_all - sum(sizes.values()))


def _export(runtime: Runtime, pair: Pair | None, contract: str, *, as_json: bool) -> None:
    examples = reports.eval_examples(runtime.store, pair, contract)
    if as_json:
        return show_json(list(examples))
    total = sampled = 0
    for example in examples:
        print(json.dumps(example))
        total, sampled = total + 1, sampled + example["sampled"]
    return tell(f"Exported {counted(total, 'example')}; {sampled:,} sampled at random may set a threshold.")


def _signature(runtime: Runtime, reviewer: str | None, note: str) -> Signature:
    """Sign with the name that was typed, or else with the login name."""
    try:
        name = getpass.getuser() if reviewer is None else reviewer
    except (KeyError, OSError):
        raise UsageError("This account has no login name. Pass --reviewer NAME.") from None
    return cases.sign(runtime, name, "login" if reviewer is None else "typed", note)
