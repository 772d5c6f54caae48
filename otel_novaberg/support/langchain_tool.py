"""Offers a function of JSON arguments as a LangChain tool."""

from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ConfigDict

from otel_novaberg.support.parallel import off_the_loop


def langchain_tool(
    tool_name: str, tool_description: str, schema: Callable[[], dict[str, Any]], call: Callable[[Any], str]
) -> BaseTool:
    """Return a tool that hands its arguments to *call* unchecked, so that no mistake of a model raises.

    *schema* is asked each time that a model is shown the tool, as the agent is built only after its tools.
    """

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow")

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return {"title": tool_name, "description": tool_description, **schema()}

    class Tool(BaseTool):
        @property
        def tool_call_schema(self) -> type[BaseModel]:
            return Arguments

        @property
        def args(self) -> dict[str, Any]:
            return dict(schema()["properties"])

        def _to_args_and_kwargs(self, tool_input: Any, *_: Any, **__: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
            return (tool_input,), {}

        def _run(self, arguments: Any) -> str:
            return call(arguments)

        async def _arun(self, arguments: Any) -> str:
            return await off_the_loop(lambda: call(arguments))

    return Tool(name=tool_name, description=tool_description, args_schema=Arguments)
