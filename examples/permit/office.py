"""The chain. The process manager is the loop in `Office.run`; each step could as well be a LangGraph node."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from examples.permit import contracts, model
from otel_novaberg import PipelineLog
from otel_novaberg.contracts import Action, Held, Task, checked

PROFILE = Path(__file__).with_name("profile.toml")
PAIR = ("sample-town", "permits")


class Office:
    def __init__(self, log: PipelineLog, outbox: Path, judge: Callable[[Task], dict[str, Any]] = model.answer) -> None:
        self.log = log
        self.outbox = outbox
        self.steps = [
            checked(log, contracts.RESPONSIBILITY, judge, reads=["mail"]),
            checked(log, contracts.COMPLETENESS, judge, reads=["mail", "site_plan", "responsibility.office"]),
            checked(
                log,
                contracts.CONSULTATION,
                judge,
                reads=["site_plan", "completeness.guests"],
                act=self.send_request,
                undo="Tell those who were consulted that the request is withdrawn.",
            ),
            checked(log, contracts.CONDITIONS, judge, reads=["completeness.guests", "consultation.consult"]),
            checked(log, contracts.FEE, fee, reads=["completeness.guests", "conditions.conditions"]),
            checked(
                log,
                contracts.NOTICE,
                judge,
                reads=["responsibility.office", "completeness.open_questions", "conditions.conditions", "fee.euros"],
                act=self.send_notice,
                undo="Revoke the notice in writing.",
            ),
        ]

    def calibrate(self) -> None:
        for step in self.steps:
            if step.contract.examples:
                step.calibrate()

    def run(self, case_id: str, mail: str, site_plan: str) -> Held | None:
        """Run a case from its start; what is judged already costs no model call. Return what holds it, if anything."""
        state: dict[str, Any] = {"case_id": case_id, "mail": mail, "site_plan": site_plan}
        with self.log.turn(case_id, PAIR):
            try:
                for step in self.steps:
                    state |= step(state)
            except Held as held:
                return held
        return None

    def send_request(self, action: Action) -> None:
        recipients = ", ".join(action.result["consult"])
        self._post(f"request-{action.key}", f"To: {recipients}\nPlease comment. {action.input['site_plan']}\n")

    def send_notice(self, action: Action) -> None:
        self._post(f"notice-{action.key}", f"To: the applicant\n{action.result['text']}\n")

    def _post(self, name: str, letter: str) -> None:
        """The name holds the action's key. So a letter that went out just before a crash does not go out again."""
        if not (path := self.outbox / f"{name}.txt").exists():
            self.outbox.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".draft")
            draft.write_text(letter, encoding="utf-8")
            draft.replace(path)


def fee(task: Task) -> dict[str, Any]:
    guests, conditions = task.input["completeness"]["guests"], task.input["conditions"]["conditions"]
    return {"euros": 25 + 10 * (guests // 50) + 15 * len(conditions), "confidence": 1}
