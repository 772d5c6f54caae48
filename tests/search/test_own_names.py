"""A pipeline's own names fill the slots of a form, whether the profile or the rows have them."""

import pytest

from otel_novaberg import Dimension, Node, Profile, TurnPath, connect
from tests.support.calls import call

PAIR = ("ada", "desk")
SHOP = Profile(
    name="shop",
    nodes={name: Node() for name in ("agent", "tools", "handoff")},
    dimensions={"topic": Dimension(values=("stock", "refund"))},
)


@pytest.fixture(scope="module")
def shop(engine):
    with engine.empty_store() as address, connect(address, SHOP) as log:
        play(log)
        yield log


def play(log):
    offered = {"tool": ["check_stock", "issue_refund", "cancel_order"]}
    for number, tool in enumerate(["check_stock", "check_stock", "issue_refund"]):
        with log.turn(f"t-{number}", PAIR):
            log.decision("agent", {"tool": tool, "next": "tools"}, offered=offered)
            log.decision("tools")
            call(log, tool)
            if number == 0:
                log.decision("handoff")


@pytest.mark.parametrize(
    ("question", "matches"),
    [
        ("How often did handoff run?", 1),
        ("How often did agent choose check_stock?", 2),
        ("Why did you do that?", 1),
    ],
)
def test_a_name_means_what_it_does_in_this_pipeline(shop, question, matches):
    answer = shop.search(question, PAIR)

    assert answer.matches == matches, answer.text


def test_a_node_called_tools_does_not_hide_the_tools(shop):
    assert shop.search("Which tools did you use?", PAIR).counts == {"tool": {"check_stock": 2, "issue_refund": 1}}
    assert shop.search("Which tool did you never use?", PAIR).never_used == ("cancel_order",)


def test_a_node_that_need_not_record_is_never_said_not_to_have_run(open_log):
    nodes = {"agent": Node(), "escalate": Node(), "archive": Node(coverage=False)}
    paths = {"default": TurnPath(nodes=("agent",)), "hard": TurnPath(nodes=("agent", "escalate"), when=("agent.hard",))}
    log = open_log(Profile(name="desk", nodes=nodes, paths=paths))
    with log.turn(pair=PAIR):
        log.decision("agent")

    assert [log.search(f"Did {node} run?", PAIR).status for node in ("escalate", "archive")] == ["none", "not_recorded"]
