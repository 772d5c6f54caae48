"""A turn, coverage, dominance and a comparison, for a terminal."""

from datetime import tzinfo

from rich.text import Text

from otel_novaberg.cli.output import bar, counted, local, pair_of, percent, show, table, text
from otel_novaberg.model.record import IDLE_HOOK
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import dollars, exactly, shortened
from otel_novaberg.turns import comparison_text
from otel_novaberg.turns.comparison import Comparison
from otel_novaberg.turns.coverage import STATUSES
from otel_novaberg.turns.reply_checks import check_in_words

_OUTCOME_STYLES = {
    "failed": "red",
    "fallback": "yellow",
    "idle": "dim",
    "interrupted": "magenta",
    "waiting": "magenta",
    "not_run": "yellow",
}
_REASON_CHARS = 300
_OTHERS_SHOWN = 5


def show_turn(turn: Row, zone: tzinfo, *, with_log_entries: bool = False) -> None:
    state = " (still open)" if turn["open"] else " (expired)" if turn["expired"] else ""
    about = [local(turn["time"], zone), pair_of(turn) or "no pair", f"path {turn['path'] or 'none'}"]
    about += [f"conversation {turn['conversation_id']}"] if turn["conversation_id"] else []
    about += [f"{name}={value}" for name, value in turn["labels"].items()]
    show(f"Turn {turn['turn_id']}{state}", ", ".join(map(str, about)), "")
    records = [record for record in turn["records"] if record["kind"] != "tool"]
    decisions = [record for record in records if record["kind"] == "decision" or record["outcome"] == "failed"]
    decided = any(record["kind"] == "decision" for record in decisions)
    only_decisions = decided and not with_log_entries
    listed = [record for record in decisions if record["source"] != IDLE_HOOK] if only_decisions else records
    if listed:
        show(table(("node", "side", "outcome", ">ms", "choice and reason"), map(_record_cells, listed)))
    if hidden := len(records) - len(listed):
        idle = sum(record["source"] == IDLE_HOOK for record in records)
        show(f"\n{'Idle hooks and log entries' if idle else 'Log entries'} not shown: {hidden}. --all shows them.")
    if calls := sorted((*turn["tool_calls"], *turn["model_calls"]), key=lambda call: call["time"]):
        show("", table(("call", "agent", "status", "evidence", ">ms", "details"), map(_call_cells, calls)))
    for number, check in enumerate(turn["reply_checks"], 1):
        words = f"Check {number} of the guard: {check_in_words(check)}"
        show(*[""] * (number == 1), text(words, "" if check["verdict"] == "passed" else "yellow"))
    if turn["error"]:
        show(text(f"\nThe turn failed: {turn['error']}", "red"))
    for score in turn["scores"]:
        show(f"Score {score['name']}{' of the conversation' if score['of_conversation'] else ''}: {score['value']}")
    if turn["not_reached"]:
        show(f"Not reached: {', '.join(turn['not_reached'])}")
    if missing := turn["reached_but_missing"]:
        show(text(f"\nExpected on this path, but missing: {', '.join(missing)}", "red"))


def show_coverage(coverage: Row) -> None:
    coverage = _with_unknown_apart(coverage) | {"nodes": list(map(_with_unknown_apart, coverage["nodes"]))}
    statuses = [status for status in (*STATUSES, "unknown") if coverage[status] or status in ("decided", "missing")]
    rows = (
        (node["node"], *(node[status] or text("·", "dim") for status in statuses), *_share_cells(node["coverage"]))
        for node in coverage["nodes"]
    )
    show(table(("node", *(">" + status.replace("_", " ") for status in statuses), ">coverage", ""), rows))
    show(
        f"\nIn {counted(coverage['turns'], 'turn')}, {percent(coverage['coverage'])} of the nodes expected on the path "
        f"have a row, and {percent(coverage['share_of_all'])} of all {len(coverage['nodes'])} nodes."
    )


def show_dominance(dimensions: list[Row]) -> None:
    rows = (
        (
            dimension["dimension"],
            dimension["turns"],
            dimension["top_value"],
            *_share_cells(dimension["top_share"], 10),
            percent(dimension["never_used_share"]),
            ", ".join(dimension["never_used"]),
        )
        for dimension in dimensions
    )
    show(table(("dimension", ">turns", "top value", ">share", "", ">never used", ""), rows))
    window = max(dimension["window_turns"] for dimension in dimensions)
    show(
        f"\nThe agent's values in the last {counted(window, 'turn')}. Idle, fallback and copied values do not count.",
        "Where a node ran twice in a turn, the dimension's per_turn says which value does.",
    )


def show_distribution(dimension: Row) -> None:
    sides = [("agent", dimension["agent_counts"], dimension["turns"], "cyan")]
    if dimension["user_turns"]:
        sides.append(("user", dimension["user_counts"], dimension["user_turns"], "green"))
    rows = (
        (
            f"{value} (not on offer)" if value in dimension["outside_schema"] else value,
            *(
                cell
                for _, counts, turns, style in sides
                for cell in (counts[value], bar(counts[value] / turns if turns else None, 20, style))
            ),
        )
        for value in dimension["agent_counts"]
    )
    show(table((dimension["dimension"], *(header for side, *_ in sides for header in (f">{side}", ""))), rows))
    beside = dimension["unchosen"] | {f"user {why}": count for why, count in dimension["user_unchosen"].items()}
    beside |= {"without a value": dimension["missing"]} if dimension["missing"] else {}
    if beside:
        show(text("Not counted: " + ", ".join(f"{count} {why}" for why, count in beside.items()), "dim"))


def show_comparison(found: Comparison, a: str, b: str) -> None:
    """Show each significant difference, and the clearest few of the others."""
    headline, *details = comparison_text.summary(found)
    show(f"A: {a}", f"B: {b}", "", text(headline, "bold"))
    rows = (
        (
            text(comparison_text.label(difference), "bold" if difference.significant else "dim"),
            *comparison_text.sides(difference),
            comparison_text.change(difference),
            "differs" if difference.significant else text("may be chance", "dim"),
        )
        for difference in found.clearest(_OTHERS_SHOWN)
    )
    if found.differences:
        show("", table(("what", ">A", ">B", ">B less A (95% interval)", ""), rows))
    show("", " ".join(details))
    for difference in (clearest for clearest in found.significant[:3] if clearest.examples):
        example = difference.examples[0]
        show(f"An example of '{comparison_text.label(difference)}': turn {example.turn_id} of {example.user_id}")


def _with_unknown_apart(counts: Row) -> Row:
    return counts | {"not_on_path": counts["not_on_path"] - counts["unknown"]}


def _call_cells(call: Row) -> tuple[object, ...]:
    details: list[str | None] = [f"about {subject}" for subject in call.get("about", ())]
    details += [call["error"], call.get("may_have_taken_effect") and "may have taken effect"]
    if call.get("input_tokens") is not None:
        details += [
            f"{call['input_tokens']:,} in" + (f" ({call['cached_tokens']:,} cached)" if call["cached_tokens"] else ""),
            None if call["output_tokens"] is None else f"{call['output_tokens']:,} out",
            call["cost_usd"] and dollars(call["cost_usd"]),
        ]
    return (
        f"tool {call['tool']}" if "tool" in call else f"model {call['model'] or ''}",
        call["agent"],
        text(call["status"].replace("_", " "), _OUTCOME_STYLES.get(call["status"], "")),
        call["evidence"],
        _milliseconds(call),
        ", ".join(filter(None, details)),
    )


def _milliseconds(row: Row) -> str | None:
    return None if row["duration_ns"] is None else f"{row['duration_ns'] / 1e6:.1f}"


def _share_cells(share: float | None, width: int = 20) -> tuple[str, Text]:
    return percent(share), bar(share, width)


def _record_cells(record: Row) -> tuple[object, ...]:
    details = text("  ".join(f"{key}={exactly(value, ',')}" for key, value in record["choice"].items()))
    for why in dict.fromkeys(record["unchosen"].values()):
        keys = ", ".join(key for key, cause in record["unchosen"].items() if cause == why)
        details += text(f"{'  ' if details else ''}({why}: {keys})", "dim")
    if note := record["reason"] or (record["content"] if record["kind"] == "log" else None):
        short = shortened(" ".join(note.split()), _REASON_CHARS)
        details += text(("\n" if details else "") + short, "italic")
    outcome = record["outcome"] if record["kind"] == "decision" else record["art"]
    name = record["node"] if record["step"] == record["node"] else f"{record['node']} ({record['step']})"
    return (
        name,
        record["side"],
        text(outcome, _OUTCOME_STYLES.get(record["outcome"], "")),
        _milliseconds(record),
        details,
    )
