"""The audit of a period: false claims, and the calls that break today's rules or have no known outcome."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair, readable_by
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.support.formatting import counted
from otel_novaberg.turns.reply_checks import fate_of

UNKNOWN_OUTCOME = "unknown_outcome"
# Each kind of finding with its title. Those that wait for a person come first.
KINDS = {
    UNKNOWN_OUTCOME: "Unknown outcomes",
    "false_claim": "False claims",
    "repeated": "Repeated actions",
    "skipped_requirement": "Skipped requirements",
}


@dataclass(frozen=True)
class Audit:
    """*findings* are the newest of each kind, and *counts* cover all. Their keys are those of `audit/report.sql`."""

    findings: list[Row]
    counts: Counter[str]

    @property
    def total(self) -> int:
        return sum(self.counts[kind] for kind in KINDS)

    def of_kind(self, kind: str) -> list[Row]:
        return [finding for finding in self.findings if finding["kind"] == kind]

    def as_dict(self) -> Row:
        return {
            "findings": self.findings,
            "counts": {kind: self.counts[kind] for kind in KINDS},
            "calls": self.counts["calls"],
            "not_judged": self.counts["not_judged"],
            "stopped": self._parts("stopped"),
            "checked_replies": self._parts("checked"),
        }

    def summary(self) -> list[str]:
        """Return sentences on what was looked at, and on what the rules and the guard did at the time."""
        calls, not_judged = self.counts["calls"], self.counts["not_judged"]
        stopped, checked = self._parts("stopped"), self._parts("checked")
        by_rule = ", ".join(f"{number:,} by {rule}" for rule, number in stopped.items())
        by_verdict = ", ".join(f"{number:,} {verdict.replace('_', ' ')}" for verdict, number in checked.items())
        lines = [f"Calls of actions: {calls:,}." if calls else "No call of a declared action is recorded."]
        lines += [f"Stopped by a rule: {by_rule or 'none'}."] if calls else []
        if not_judged:
            lines.append(
                f"{counted(not_judged, 'call')} could not be judged: a subject or a result is not recorded, "
                "a call is only reported, or earlier rows may be gone."
            )
        return [*lines, f"Checked replies: {by_verdict}." if checked else "No reply was checked."]

    def _parts(self, whole: str) -> dict[str, int]:
        return {key.partition(".")[2]: number for key, number in self.counts.items() if key.startswith(f"{whole}.")}


def audit(
    runtime: Runtime,
    pair: Pair | None,
    since: datetime,
    until: datetime,
    limit: int,
    settings: QuerySettings = NO_SETTINGS,
) -> Audit:
    """Audit a pair, or with None all users. The actions of the runtime's profile replace stored ones of their names."""
    scope = readable_by(pair) | {"since": since, "until": until, "given": given_actions(runtime.profile)}
    first, *rows = runtime.store.query("audit/report", settings=settings, **scope, limit=limit)
    findings = [
        {name: None if value == "" else value for name, value in row.items() if name != "counts"} for row in rows
    ]
    return Audit(findings, Counter(first["counts"]))


def given_actions(profile: Profile) -> str | None:
    """Return the profile's actions as `audit/rules.sql` takes them, or None if it has none."""
    actions = json.loads(profile.definition).get("actions")
    return json.dumps(actions) if actions else None


def explained(finding: Row) -> str:
    """Return a finding's `detail` as a sentence."""
    detail = finding["detail"]
    match finding["kind"]:
        case "repeated":
            return f"It had already succeeded in turn {detail}." if detail else "It had already succeeded."
        case "skipped_requirement":
            return f"It ran without an earlier success of {detail}."
        case "false_claim":
            return fate_of(detail)
    return "It timed out." if detail == "timed_out" else "It was cut off, or is still running."
