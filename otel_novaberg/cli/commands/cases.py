"""The commands for judgement contracts, `case` and `review`, with the tables that they print."""

import getpass
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from otel_novaberg.cli.options import FilterOptions
from otel_novaberg.cli.output import counted, id_table, local, percent, show, show_json, table, tell, text
from otel_novaberg.contracts import cases, reports
from otel_novaberg.contracts.fields import parsed_changes
from otel_novaberg.contracts.judgement import Signature, own_fields
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import shortened, text_or_json

_STYLES = {"accepted": "green", "corrected": "green", "waiting": "yellow", "open": "yellow", "stale": "dim"}
_STYLES |= {"refused": "red", "rejected": "red", "done": "green"}
_STYLES |= {"safe": "green", "too few checks": "yellow", "not safe": "red"}
_SUMMARY_CHARS = 90
_NO_CASES = "No case has been judged yet."


def case_command(
    options: FilterOptions,
    case_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A case's id. Default: list the latest.")
    ] = None,
) -> None:
    """Show a case's chain of judgements, with what is stale or waiting."""
    pair = options.named_pair()
    with options.opened() as runtime:
        if case_id is None:
            latest = reports.latest_cases(runtime.store, pair)
            return show_json(latest) if options.as_json else _show_cases(latest, runtime.settings.zone)
        case = reports.case_report(case_id, cases.known_chain(runtime, case_id, pair))
    return show_json(case) if options.as_json else _show_case(case)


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
    revision: Annotated[
        int | None,
        typer.Option(help="Save only if the judgement is still at this revision."),
    ] = None,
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
            return show_json(closed) if options.as_json else show(message)
        judgement = cases.find_judgement(runtime, name, pair)
        if task:
            by, changes = _signature(runtime, reviewer, note), parsed_changes(judgement.schema, correct or [])
            judgement = cases.submit_review(runtime, judgement, task, by, changes, revision)
    step = reports.step_report(judgement)
    if options.as_json:
        return show_json(step)
    return _show_review(step) if task else _show_judgement(step, runtime.settings.zone)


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
        return show_json(versions) if as_json else _show_versions(versions)
    all_sizes = reports.queue_sizes(store, pair)
    sizes = {name: size for name, size in all_sizes.items() if contract in (None, name)}
    queue = [reports.step_report(judgement) for judgement in reports.queue(store, pair, contract, limit)]
    compensations = reports.open_compensations(store, pair, contract)
    if as_json:
        return show_json({"queue": queue, "queue_sizes": sizes, "compensations": compensations})
    in_all = sum((reports.queue_sizes(store, None) if pair else all_sizes).values())
    return _show_queues(queue, sizes, compensations, elsewhere=in_all - sum(sizes.values()))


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


def _show_cases(cases: Sequence[Row], zone: tzinfo) -> None:
    rows = (
        (
            case["case_id"],
            f"{case['user_id']}/{case['character_id']}" if case["user_id"] else None,
            case["judged_steps"],
            ", ".join(case["held_at"]) or ("(to be run again)" if case["awaits_run"] else None),
            case["stale"],
            case["open_compensations"],
            local(case["changed"], zone),
        )
        for case in cases
    )
    headers = ("case", "pair", ">judgements", "held at", ">stale", ">to compensate", "changed")
    show(table(headers, rows) if cases else _NO_CASES)


def _show_case(case: Row) -> None:
    show(text(f"Case {case['case']}", "bold"), _judgements(case["steps"], "step"))
    for step in case["steps"]:
        if step["state"] in ("accepted", "corrected"):
            show(*(f"To be asked ({step['step']}): {asked}" for asked in step["result"].get("open_questions", ())))
    if any(step["awaits_run"] for step in case["steps"]):
        show("The case is not finished. It goes on when it is run again or resumed.")
    _show_compensations(case["compensations"])


def _show_queues(
    queue: Sequence[Row], sizes: Mapping[str, int], compensations: Sequence[Row], *, elsewhere: int
) -> None:
    for contract, size in sizes.items():
        if steps := [step for step in queue if step["contract"] == contract]:
            more = f", of which the first {len(steps):,}" if size > len(steps) else ""
            heading = text(f"{contract}: {size:,} to review{more}", "bold")
            show(heading, _judgements(steps, "case"), "")
    if queue:
        show("`review ID` shows input and evidence. Add --accept, --correct FIELD=VALUE or --reject to decide.")
    elif elsewhere:
        show(f"This queue is empty. Other contracts or pairs have {counted(elsewhere, 'judgement')} to review.")
    else:
        show("Nothing waits for a review." if sizes else _NO_CASES)
    _show_compensations(compensations)


def _show_judgement(step: Row, zone: tzinfo) -> None:
    title = text(f"Case {step['case']}, step {step['step']}: ", "bold") + _state(step)
    show(
        title,
        step["reason"],
        f"Judgement {step['id']}, revision {step['revision']}, contract {step['contract']} {step['version']}",
    )
    show("", _values_table("input (cut)" if step["input_cut"] else "input", step["input"]))
    show("", _values_table("result", own_fields(step["result"]) | step["result"]))
    if step["tools"]:
        show("", f"Tools used: {', '.join(step['tools'])}")
    if reviews := step["reviews"]:
        rows = (
            (one["verdict"], f"{one['name']} ({one['source']})", local(one["time"], zone), one["note"] or None)
            for one in reviews
        )
        show("", table(("review", "by", "when", "note"), rows))


def _show_review(step: Row) -> None:
    show(text(f"Case {step['case']}, step {step['step']}: ") + _state(step) + text(f". {step['reason']}"))
    for name, value in step["result"].items():
        if value != step["proposed"].get(name):
            show(f"Saved: {name} is {text_or_json(value)}")
    if step["state"] in ("accepted", "corrected") and (step["gate"], step["state"]) != ("automatic", "accepted"):
        show("The case goes on when it is run again or resumed.")


def _show_versions(versions: Sequence[Row]) -> None:
    if not versions:
        show("The store has no contract yet.")
    for version in versions:
        show(text(f"{version['contract']} {version['version']}", "bold") + text(f"  {version['fingerprint']}", "dim"))
        if status := version["status"]:
            show(text(f"Threshold: {status}. ", _STYLES[status]) + text(version["status_reason"]))
        show(
            version["rule"],
            f"{counted(version['judgements'], 'judgement')}, {version['refused']:,} refused. "
            f"Automatic share {percent(version['automatic_share'])}. "
            f"Correction rate {percent(version['correction_rate'])} of {version['reviewed']:,} reviewed. "
            f"Wrong in the sample of automatic results: {version['sample_wrong']:,} of {version['sample_reviewed']:,}.",
        )
        rows = [
            (f"from {one['band']:.1f}", one["reviewed"], percent(one["mean_confidence"]), percent(one["correct_share"]))
            for one in version["bands"]
        ]
        show(*([table(("confidence", ">reviewed", ">claimed", ">correct"), rows)] if rows else []), "")


def _show_compensations(compensations: Sequence[Row]) -> None:
    if not compensations:
        return
    rows = (
        (
            found["id"],
            found["case"],
            found["step"],
            text(found["state"], _STYLES[found["state"]]),
            found["what"] + ("" if found["action_finished"] else " The action may not have happened."),
            f"{found['why']} It acted on: {_summary(found['acted_on'] or {})}",
        )
        for found in compensations
    )
    show("", text("Compensations", "bold"), id_table(("id", "case", "step", "state", "what to do", "why"), rows))
    if any(found["state"] == "open" for found in compensations):
        show("`review ID --done` closes one.")


def _judgements(steps: Iterable[Row], named_by: str) -> Table:
    def cells(step: Row) -> tuple[object, ...]:
        confidence = None if step["confidence"] is None else f"{step['confidence']:.2f}"
        return step["id"], step[named_by], _state(step), confidence, _summary(step["result"]), step["reason"]

    return id_table(("id", named_by, "state", ">conf.", "result", "why"), map(cells, steps))


def _state(step: Row) -> Text:
    if step["unconfirmed"]:
        return text(f"{step['state']}, not confirmed", "yellow")
    sampled = step["queued"] and step["state"] == "accepted"
    return text(step["state"], _STYLES[step["state"]]) + text(", sampled" if sampled else "")


def _summary(result: Row) -> str | None:
    whole = ", ".join(f"{name}={text_or_json(value)}" for name, value in own_fields(result).items())
    whole = " ".join(whole.split())
    return shortened(whole, _SUMMARY_CHARS) or None


def _values_table(title: str, values: Row) -> Table:
    return table((title, ""), ((name, text_or_json(value)) for name, value in values.items()))
