"""A simulated agent, small enough to run thousands of turns."""

import random
from collections import Counter, defaultdict

from otel_novaberg import Profile
from otel_novaberg.model.experiment_arms import arm_labels

TONES = ("warm", "plain", "direct", "playful", "formal")
STRATEGIES = {"soothe": 1.0, "ask": 1.0, "inform": 1.0, "tease": 1.0}
PROFILE = Profile(
    name="small",
    nodes={"reply": {}},
    dimensions={"strategy": {"values": list(STRATEGIES)}, "tone": {"values": TONES}},
    reflection={"levers": {"strategy": "weights"}},
)


def written(personas=3, turns=4):
    return {f"p{persona}": [f"Secret {persona}.{turn}" for turn in range(turns)] for persona in range(personas)}


class Agent:
    """Each arm has luck of its own. `calls` holds the labels and the text of each turn."""

    def __init__(self, log):
        self.log = log
        self.calls = []
        self.chosen = defaultdict(Counter)

    def __call__(self, pair, text):
        labels = arm_labels(pair)
        self.calls.append((labels["persona"], labels["arm"], text))
        with self.log.turn(pair=pair):
            steering, seed = self.log.steering(), (labels["persona"], labels["arm"], text)
            block = steering.prompt_block()
            strategy = steering.choose("strategy", STRATEGIES, seed=seed)
            words = random.Random(repr(seed)).gauss(20, 0.1) + (10 if block else 0)  # any text makes it wordier
            self.log.decision("reply", {"strategy": strategy, "words": words})
        self.chosen[labels["persona"], labels["arm"]][strategy] += 1
        return words

    @property
    def arms(self):
        return list(dict.fromkeys(call[:2] for call in self.calls))
