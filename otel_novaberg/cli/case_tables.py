"""Prints cases, judgements, review queues and contract figures as tables."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo

from rich.table import Table
from rich.text import Text

from otel_novaberg.cli.output import counted, id_table, local, pair_of, percent, show, table, text
from otel_novaberg.contracts.judgement import own_fields
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import shortened, text_or_json

_STYLES = {"accepted": "green", "corrected": "green", "waiting": "yellow", "open": "yellow", "stale": "dim"}
_STYLES |= {"refused": "red", "rejected": "red", "done": "green"}
_STYLES |= {"safe": "green", "too few checks": "yellow", "not safe": "red"}
_SUMMARY_CHARS = 90
_NO_CASES = "No case has been judged yet."


def show_cases(cases: Sequence[Row], zone: tzinfo) -> None:
    rows = (
        (
            case["case_id"],
            pair_of(case),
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


def show_case(case: Row) -> None:
    show(text(f"Case {case['case']}", "bold"), _judgements(case["steps"], "step"))
    for step in case["steps"]:
        if step["state"] in ("accepted", "corrected"):
            show(*(f"To be asked ({step['step']}): {asked}" for asked in step["result"].get("open_questions", ())))
    if any(step["awaits_run"] for step in case["steps"]):
        show("The case is not finished. It goes on when it is run again or resumed.")
    _show_compensations(case["compensations"])


def show_queues(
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


def show_judgement(step: Row, zone: tzinfo) -> None:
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


def show_review(step: Row) -> None:
    show(text(f"Case {step['case']}, step {step['step']}: ") + _state(step) + text(f". {step['reason']}"))
    for name, value in step["result"].items():
        if value != step["proposed"].get(name):
            show(f"Saved: {name} is {text_or_json(value)}")
    if step["state"] in ("accepted", "corrected") and (step["gate"], step["state"]) != ("automatic", "accepted"):
        show("The case goes on when it is run again or resumed.")


def show_versions(versions: Sequence[Row]) -> None:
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
