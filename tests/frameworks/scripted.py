"""A scripted LangChain model, and the tools of a small shop."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

ADA = {"configurable": {"user_id": "ada", "thread_id": "c-1"}}
HELLO = {"messages": [{"role": "user", "content": "Where is my parcel?"}]}


class Scripted(BaseChatModel):
    """Each call takes the next of *replies*: the tools to ask for, or an error to raise. Then it says "Done"."""

    model: str = "gpt-4o"
    replies: Any = ()
    arguments: Any = None
    made: int = 0

    @property
    def _llm_type(self):
        return "scripted"

    def _get_ls_params(self, *arguments, **options):
        return super()._get_ls_params(*arguments, **options) | {"ls_provider": "openai"}

    def bind_tools(self, tools, tool_choice=None, **options):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools], **options)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.made += 1
        reply = self.replies[self.made - 1] if self.made <= len(self.replies) else ""
        if isinstance(reply, Exception):
            raise reply
        arguments = self.arguments or {"order": "A17"}
        calls = [{"name": name, "args": arguments, "id": f"{name}-{self.made}"} for name in reply.split()]
        usage = {"input_tokens": 10, "output_tokens": 4, "total_tokens": 14}
        message = AIMessage("" if calls else "Done", tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


@tool
def look_up(order: str) -> str:
    """Find an order."""
    return "shipped"


@tool
def send_mail(order: str) -> str:
    """Write to the customer."""
    raise ConnectionError("the relay is down")


@tool
def refund(order: str) -> str:
    """Pay the money back."""
    return "paid"


TOOLS = [look_up, send_mail, refund]
