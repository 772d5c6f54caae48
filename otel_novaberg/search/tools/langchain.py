"""Offers `pipeline_search` as a LangChain tool, which takes a question and returns the answer's text."""

import asyncio
from collections.abc import Callable

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from otel_novaberg.search.bounds import TOOL_NAME
from otel_novaberg.search.tools.arguments import DESCRIPTION, QUESTION, ZEITRAUM


class _Arguments(BaseModel):
    question: str = Field(description=QUESTION)
    zeitraum: str | None = Field(default=None, description=ZEITRAUM)


def langchain_tool(search: Callable[[str, str | None], str]) -> BaseTool:
    def run(question: str, zeitraum: str | None = None) -> str:
        return search(question, zeitraum)

    async def run_async(question: str, zeitraum: str | None = None) -> str:
        return await asyncio.to_thread(search, question, zeitraum)

    return StructuredTool(
        name=TOOL_NAME, description=DESCRIPTION, args_schema=_Arguments, func=run, coroutine=run_async
    )
