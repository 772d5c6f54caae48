"""A graph of eleven nodes. Each makes one choice with a reason, and returns the whole state, as Novaberg's do."""

from itertools import pairwise
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph

NODES = [f"node_{number}" for number in range(11)]
TONES = ["warm", "plain", "direct", "playful"]

_MESSAGE = "Die Blätter der Tomaten werden von unten her gelb, obwohl ich jeden Abend gieße. " * 6


class State(TypedDict):
    turn_id: str
    user_id: str
    character_id: str
    history: list[dict[str, str]]
    step: int
    tone: str
    why: str


def graph() -> Any:
    def node(state: State) -> State:
        step = state["step"] = state["step"] + 1
        state["tone"] = TONES[step % len(TONES)]
        state["why"] = f"The user sounds worried about plant {step}, so the reply should stay {state['tone']}."
        return state

    builder = StateGraph(State)
    for name in NODES:
        builder.add_node(name, node)
    for start, end in pairwise([START, *NODES, END]):
        builder.add_edge(start, end)
    return builder.compile()


def history(size_bytes: int) -> list[dict[str, str]]:
    return [{"role": "user", "text": f"{number}: {_MESSAGE}"} for number in range(size_bytes // len(_MESSAGE.encode()))]


def state(number: int, messages: list[dict[str, str]]) -> State:
    return State(
        turn_id=f"turn-{number}",
        user_id="ada",
        character_id="nova",
        history=messages,
        step=number * 11,
        tone="",
        why="",
    )
