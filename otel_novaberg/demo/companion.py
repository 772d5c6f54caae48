"""Runs a turn as Novaberg does: a human or an agent run, then a character run, under one turn id."""

import random
import uuid
from collections import Counter
from collections.abc import Sequence

from otel_novaberg.demo import graphs
from otel_novaberg.demo.nodes import Nodes
from otel_novaberg.demo.script import Twist, line_for
from otel_novaberg.demo.state import State
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair

# A task with two corrections takes 25 steps, which is past LangGraph 0.2's default.
_CONFIG = {"recursion_limit": 30}


class Companion:
    """Unless *steered* is False, its emotion, strategy and prompt follow the pair's intentions."""

    def __init__(self, log: PipelineLog, *, seed: int = 1, steered: bool = True) -> None:
        self.log = log
        self.seed = seed
        self._turns: Counter[Pair] = Counter()
        nodes = Nodes(log, steered=steered)
        self._human = log.instrument(graphs.human_graph(nodes))
        self._agent = log.instrument(graphs.agent_graph(nodes))
        self._character = log.instrument(graphs.character_graph(nodes))

    def run_turn(self, pair: Sequence[str], text: str) -> State:
        """Return the final state, whose `response` is the reply to *text*."""
        line, pair = line_for(text), Pair(*pair)
        self._turns[pair] += 1
        # The arms of an experiment share their luck, and its personas do not.
        luck = (self.seed, arm_labels(pair).get("persona", pair.user_id), self._turns[pair])
        turn: State = {
            "line": line,
            "dice": random.Random(repr(luck)),
            "turn_id": uuid.uuid4().hex,
            "user_id": pair.user_id,
            "character_id": pair.character_id,
            "event_source": "user",
            "event_payload": {},
            "agent_results": [],
            "correction_round": 0,
        }
        if Twist.IMPULSE in line.twists:
            turn |= {"event_source": "character", "event_payload": {"reiz_herkunft": "eigener_impuls"}}
            self._agent.invoke(turn | {"graph_rolle": "agent"})
            turn["external"] = {"emotion": {}}
        else:
            turn["external"] = self._human.invoke(turn | {"graph_rolle": "human", "ei_calc_rolle": "user"})["external"]
        turn |= {"graph_rolle": "character", "ei_calc_rolle": "character"}
        state: State = self._character.invoke(turn, _CONFIG)
        if state.get("self_trigger"):
            turn |= {"event_source": "character", "event_payload": {"thinker_unsicher_retry": True}}
            state = self._character.invoke(turn | {"external": state["internal"]}, _CONFIG)
        return state
