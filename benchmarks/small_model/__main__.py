"""Control, prompt block only, weights only and placebo, for an intention to ask and to challenge more often."""

import argparse
import functools
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import print_table
from benchmarks.small_model.model import Model
from benchmarks.small_model.personas import MAX_TURNS, written_turns
from otel_novaberg import Pair, connect
from otel_novaberg.experiments import Report, experiment
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.reflection.steering.weights import weighted_order

PROFILE = Path(__file__).with_name("profile.toml")
INTENTION = "strategy=question,challenge"
DEFAULTS = dict.fromkeys(("comfort", "advice", "facts", "question", "challenge"), 1.0)
SHOWN = 3
MARGIN = 0.05

SYSTEM = (
    "You are a companion. Before you reply, you choose a strategy: comfort (reassure the user), advice (say what to "
    "do), facts (inform), question (ask back) or challenge (disagree)."
)


def measure(store: str, model_name: str, turns: int) -> Report:
    odds = functools.cache(Model(model_name).odds)
    with connect(store, PROFILE) as log:

        def run_turn(pair: Pair, text: str) -> None:
            luck = (arm_labels(pair)["persona"], text)  # the same in each arm
            with log.turn(pair=pair):
                steering = log.steering()
                shown = tuple(steering.shortlist("strategy", DEFAULTS, SHOWN, seed=("list", luck)))
                system = f"{SYSTEM}\n\n{steering.prompt_block()}".strip()
                chances = odds(system, f"{text}\n\nChoose one strategy: {', '.join(shown)}.", "I choose", shown)
                log.decision("strategist", {"strategy": weighted_order(chances, luck)[0]}, offered={"strategy": shown})

        return experiment(
            log,
            run_turn,
            written_turns(turns),
            INTENTION,
            arms=("prompt", "weights", "placebo"),
            margin=MARGIN,
            fingerprint=lambda: (model_name, SYSTEM),  # this pipeline has no memory
            progress=functools.partial(print, file=sys.stderr),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="a name on the hub, or a folder")
    parser.add_argument("--turns", type=int, choices=range(1, MAX_TURNS + 1), default=20, metavar="N")
    parser.add_argument("--store", help="a folder to keep, so that a run which broke off goes on")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report = measure(given.store or scratch, given.model, given.turns)
    print(f"{given.model}, {len(report.readings)} personas of {given.turns} turns: {report.intention}\n")
    rows = [
        (
            f"{each.arm} − {each.against}",
            f"{each.baseline:.1%}",
            f"{each.effect:+.1%}",
            f"{each.low:+.1%} to {each.high:+.1%}",
            each.verdict,
        )
        for each in report.effects
    ]
    print_table(("comparison", "from", "effect", "95% interval", "verdict"), rows)
    print(*report.notes, sep="\n")


if __name__ == "__main__":
    main()
