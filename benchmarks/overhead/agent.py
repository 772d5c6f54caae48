"""A `create_agent` agent on a scripted model. A turn is three model calls and two tool calls."""

from typing import Any


def graph() -> Any:
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    def find_order(order: str) -> str:
        """Look an order up."""
        return f"Order {order} left the warehouse on Monday, and is with the carrier. " * 4

    def track_parcel(order: str) -> str:
        """Ask the carrier where a parcel is."""
        return f"The parcel of order {order} is at the depot, and will be delivered tomorrow. " * 4

    class Scripted(BaseChatModel):
        model: str = "scripted"
        _llm_type = "scripted"

        def bind_tools(self, tools: Any, **options: Any) -> Any:
            return self.bind(tools=[{"type": "function", "function": {"name": tool.name}} for tool in tools])

        def _generate(self, messages: Any, *arguments: Any, **options: Any) -> ChatResult:
            names = ["find_order", "track_parcel"][len(messages) // 2 :][:1]
            calls = [{"name": name, "args": {"order": "A-1042"}, "id": f"call-{name}"} for name in names]
            usage = {"input_tokens": 400, "output_tokens": 20, "total_tokens": 420}
            reply = AIMessage("" if calls else "It comes tomorrow.", tool_calls=calls, usage_metadata=usage)
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return create_agent(Scripted(), [find_order, track_parcel])


def run(agent: Any, number: int) -> None:
    config = {"configurable": {"user_id": "ada", "thread_id": f"chat-{number // 5}"}}
    agent.invoke({"messages": [("user", "Where is my order A-1042? It should have come last week.")]}, config)
