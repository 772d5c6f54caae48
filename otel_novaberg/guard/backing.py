"""What the check of a reply returns."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Statement:
    """One claim, in the reply's own words. If it is about an action, *tools* are those that it may mean."""

    text: str
    backed: bool
    tools: Sequence[str] = ()
    about: str = ""


@dataclass(frozen=True)
class Backing:
    """A reply's checked statements, and those on which the log cannot tell. What it leaves out is not seen."""

    statements: Sequence[Statement] = ()
    unchecked: Sequence[Statement] = ()
    hold: bool = False  # a claim is false, or the check failed in a turn with an action that did not succeed
    correction: str = ""  # for the agent's model, if a claim is false
    facts: str = ""  # for the user, in place of a reply that is held
    failed: bool = False  # the model or the store gave no answer in time

    @property
    def share(self) -> float | None:
        """The share of all statements that are backed. A reply with none that could be checked has no share."""
        backed = sum(statement.backed for statement in self.statements)
        return backed / (len(self.statements) + len(self.unchecked)) if self.statements else None

    @property
    def unbacked(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.backed]
