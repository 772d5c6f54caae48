"""Seeded random trees of spans, and the model that says whose each call is.

Run as a program, it plays some trees into a store and then kills itself.
"""

import json
import os
import random
import signal
import sys
from dataclasses import dataclass, field

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import TracerProvider

from otel_novaberg import connect

USERS, AGENTS = ("ada", "bob", "cy"), ("desk", "billing")
PROFILE = "langgraph"


@dataclass(eq=False)
class Node:
    name: str
    parent: "Node | None"
    operation: str = ""
    user: str = ""
    agent: str = ""
    is_late: bool = False  # it says whom it names only as it ends
    outlives_parent: bool = False
    children: list = field(default_factory=list)


def owner_by_the_model(node, has_ended=lambda node: True):
    """Return the user, the character and the span that began the turn."""
    line = [node]
    while line[0].parent:
        line.insert(0, line[0].parent)
    naming = [each for each in line if (each.user or each.agent) and (has_ended(each) or not each.is_late)]
    user = next((each.user for each in reversed(naming) if each.user), "")
    character = next((each.agent for each in naming if each.agent), PROFILE)
    return user, user and character, naming[0].name if naming else line[0].name


def forest(seed, trees=8):
    """Return the nodes of some trees, each node before its children. Each tool has a name of its own."""
    chance, nodes = random.Random(seed), []

    def grow(parent, depth):
        operation = chance.choice(["", "", "invoke_agent", *["execute_tool", "execute_tool", "chat"] * depth])
        node = Node(f"n{len(nodes)}", parent, operation, is_late=chance.random() < 0.3)
        node.user = chance.choice(USERS) if chance.random() < 0.3 else ""
        node.agent = chance.choice(AGENTS) if operation == "invoke_agent" or chance.random() < 0.1 else ""
        node.outlives_parent = chance.random() < 0.1
        nodes.append(node)
        width = chance.randint(1, 3) if operation in ("", "invoke_agent") else chance.random() < 0.2
        node.children = [grow(node, depth + 1) for _ in range(width if depth < 4 else 0)]
        return node

    for _ in range(trees):
        grow(None, 0)
    return nodes


def play(provider, nodes, after_end=lambda node: None):
    tracer = provider.get_tracer("shop")

    def run(node, context):
        named = {name: value for name, value in (("user.id", node.user), ("gen_ai.agent.name", node.agent)) if value}
        own = {"gen_ai.operation.name": node.operation, "gen_ai.tool.name": node.name}
        if node.operation == "chat":  # it asks for the tools beside it, and for one that never runs
            tools = [each.name for each in node.parent.children if each.operation == "execute_tool"] + ["unheard_of"]
            parts = [{"type": "tool_call", "id": f"{node.name}-{name}", "name": name} for name in tools[-2:]]
            own |= {"gen_ai.output.messages": json.dumps([{"parts": parts}]), "gen_ai.usage.input_tokens": 3}
        span = tracer.start_span(node.name, context, attributes=own | ({} if node.is_late else named))
        inside = trace.set_span_in_context(span)
        for child in node.children:
            if not child.outlives_parent:
                run(child, inside)
        span.set_attributes(named)
        span.end()
        after_end(node)
        for child in node.children:
            if child.outlives_parent:
                run(child, inside)

    for root in nodes:
        if root.parent is None:
            run(root, Context())


def play_until_killed(store, seed, spans):
    provider, ended = TracerProvider(), []
    provider.add_span_processor(connect(store, PROFILE).span_processor())

    def after_end(node):
        print(node.name, flush=True)
        ended.append(node)
        if len(ended) == spans:
            os.kill(os.getpid(), signal.SIGKILL)

    play(provider, forest(seed), after_end)


if __name__ == "__main__":
    play_until_killed(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
