"""What a judge is given, and the watch on the tools that it uses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from otel_novaberg.contracts.contract import Contract
from otel_novaberg.model.errors import NovabergError


class ToolRefused(NovabergError):
    pass


@dataclass(frozen=True, kw_only=True)
class Task:
    """*input* holds what the step reads, and nothing else of the state."""

    input: dict[str, Any]
    contract: Contract
    tools_used: list[str] = field(default_factory=list)

    def use(self, tool: str) -> None:
        """Declare a tool before calling it. One outside the contract raises, and the result is refused.

        LangChain's tools declare themselves.
        """
        if tool not in self.tools_used:
            self.tools_used.append(tool)
        if tool not in self.contract.tools:
            raise ToolRefused(f"The contract {self.contract} does not allow the tool {tool!r}.")


@contextmanager
def watching_tools(task: Task) -> Iterator[None]:
    if "langchain_core" in sys.modules:
        from otel_novaberg.contracts.langchain_tools import declaring

        watch: Any = declaring(task.use)
    else:
        watch = nullcontext()
    with watch:
        yield
