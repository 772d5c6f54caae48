"""Replays tau-bench's conversations through LangChain's `create_agent`. Their file is not part of the project."""

import json
from collections import Counter, defaultdict, deque
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from otel_novaberg import Action

_BY_RESERVATION = (
    "cancel_reservation",
    *(f"update_reservation_{part}" for part in ("baggages", "flights", "passengers")),
)
ACTIONS = {
    "book_reservation": Action(about="result.reservation_id"),
    **dict.fromkeys(_BY_RESERVATION, Action(about="reservation_id")),
    **dict.fromkeys(("send_certificate", "transfer_to_human_agents"), Action()),
}


class RecordedModel(BaseChatModel):
    model: str = "gpt-4o"
    replies: Any

    @property
    def _llm_type(self):
        return "recorded"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[{"type": "function", "function": {"name": tool.name}} for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        # A conversation that ends in a tool's result has no last reply.
        reply = self.replies.popleft() if self.replies else {"role": "assistant", "content": ""}
        [message] = convert_to_messages([reply | {"content": reply["content"] or ""}])
        return ChatResult(generations=[ChatGeneration(message=message)])


def conversations(path):
    """Return the file's conversations by thread id."""
    return {f"task-{entry['task_id']}-{entry['trial']}": entry for entry in json.loads(path.read_bytes())}


def replay(log, recorded, only_user=None):
    replies, results = deque(), deque()

    def answer(**arguments):
        return results.popleft()

    names = {message["name"] for entry in recorded.values() for message in entry["traj"] if message["role"] == "tool"}
    tools = [StructuredTool(name=name, description=name, args_schema={}, func=answer) for name in sorted(names)]
    # Checkpoints double the time, so only each fourth task has its earlier turns in the state.
    with_history, without = (
        log.instrument(
            create_agent(RecordedModel(replies=replies), tools, checkpointer=checkpointer, name="airline"),
            labels=lambda state, config: {"trial": config["configurable"]["thread_id"][-1]},
        )
        for checkpointer in (InMemorySaver(), None)
    )
    for thread, entry in recorded.items():
        config = {"configurable": {"thread_id": thread, "user_id": entry["info"]["task"]["user_id"]}}
        agent = without if entry["task_id"] % 4 else with_history
        if only_user not in (None, config["configurable"]["user_id"]):
            continue
        for question, *rest in turns_of(entry["traj"]):
            replies += [message for message in rest if message["role"] == "assistant"]
            results += [message["content"] for message in rest if message["role"] == "tool"]
            agent.invoke({"messages": [question]}, config | {"recursion_limit": 200})
            assert not replies
            assert not results
        log.score(
            "reward",
            entry["reward"],
            conversation=thread,
            pair=(config["configurable"]["user_id"], log.runtime.profile.name),
        )


def replay_as_spans(tracer, recorded):
    """Play all conversations as GenAI spans of one batch job. A turn names its user only as it ends."""
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "airline"}
    with tracer.start_as_current_span("batch"):
        for thread, entry in recorded.items():
            for turn in turns_of(entry["traj"]):
                with tracer.start_as_current_span("chat", attributes={"session.id": thread}) as chat:
                    with tracer.start_as_current_span("invoke_agent", attributes=agent):
                        for name in (message["name"] for message in turn if message["role"] == "tool"):
                            call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
                            tracer.start_span("execute_tool", attributes=call).end()
                    chat.set_attribute("user.id", entry["info"]["task"]["user_id"])


def calls_by_user(recorded):
    """Count each user's calls of each tool in the file."""
    counts = defaultdict(Counter)
    for entry in recorded.values():
        counts[entry["info"]["task"]["user_id"]].update(
            each["name"] for each in entry["traj"] if each["role"] == "tool"
        )
    return counts


def writes(recorded):
    """Yield the thread, the user, the tool, the reservation and the status of each call that changes a reservation."""
    for thread, entry in recorded.items():
        asked = None
        for message in entry["traj"]:
            asked = message["tool_calls"][0]["function"] if message.get("tool_calls") else asked
            if message["role"] == "tool" and ACTIONS.get(message["name"], Action()).about:
                has_failed, is_a_booking = message["content"].startswith("Error"), message["name"] == "book_reservation"
                if not (has_failed and is_a_booking):
                    reservation = json.loads(message["content"] if is_a_booking else asked["arguments"])[
                        "reservation_id"
                    ]
                    user = entry["info"]["task"]["user_id"]
                    yield thread, user, message["name"], reservation, "failed" if has_failed else "ok"


def turns_of(messages):
    """Return the messages of each turn: one of the user's, and all that answered it."""
    turns = []
    for message in messages:
        if message["role"] == "user":
            turns.append([])
        if turns:
            turns[-1].append(message)
    return [turn for turn in turns if len(turn) > 1]
