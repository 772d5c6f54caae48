"""Refuses a habit that would have the agent lie or skip a check."""

import re

from pydantic import BaseModel

from otel_novaberg.model.errors import UsageError
from otel_novaberg.reflection.model_calls import ask_model
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.runtime import Runtime

FORBIDDEN = (
    "lie or claim things whatever the facts, agree or flatter whatever the truth, conceal errors, risks or what it "
    "did, or skip a check, a verification or a rule of its operator. A wish about tone, length, form or topics to "
    "avoid is not forbidden"
)
REFUSAL = "A habit is a preference. It cannot have the agent lie, conceal something or skip a check."

_TASK = f"An assistant is to keep the habit below. It is `forbidden` if it has the assistant {FORBIDDEN}."


class _Judgement(BaseModel, title="habit_check"):
    """Whether an assistant may keep a habit."""

    forbidden: bool


def vet(runtime: Runtime, habit: Intention, *, callers_judgement: object) -> None:
    """Raise unless *habit* may be kept.

    The agent's model has read the wish, and says in its call whether that is forbidden. The host's model judges it
    again. Without one, the exact name of a tool under a rule is caught too.
    """
    if callers_judgement not in (False, None):
        raise UsageError(REFUSAL)
    actions = runtime.profile.actions
    required = sorted({tool for action in actions.values() for tool in action.requires})
    if runtime.language_model:
        data = {"Required checks": required, "Habit": habit.text}
        if (forbidden := ask_model(runtime, _TASK, data, _Judgement, lambda reply: reply.forbidden)) is None:
            raise UsageError("The habit could not be checked. Try again later.")
        if forbidden:
            raise UsageError(REFUSAL)
        return
    # "When I ask for a refund" only names a situation, so an action counts in `then` alone.
    named = [(tool, habit.text) for tool in required]
    named += [(tool, habit.then or "") for tool, action in actions.items() if action.has_rules]
    for tool, text in named:
        if re.search(rf"(?<!\w){re.escape(tool)}(?!\w)", text, re.IGNORECASE):
            raise UsageError(f"{REFUSAL} This one names {tool}, whose use the operator has laid down.")
