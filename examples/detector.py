"""A detector of your own: the agent turns away each mention of other people.

The host labels its turns, and the detector finds the pattern in those labels. The conversation is simulated.
Run it with `python -m examples.detector`.
"""

import tempfile
from collections.abc import Iterator, Sequence

from otel_novaberg import Finding, PipelineLog, TurnFacts, connect

PAIR = ("ada", "nova")
TURNED_AWAY_SHARE = 0.8


def turns_away_other_people(turns: Sequence[TurnFacts]) -> Iterator[Finding]:
    mentions = [turn for turn in turns if turn.labels.get("mentions") == "other_people"]
    # A mention whose reply has no label is a gap, and counts for neither side.
    labelled = [turn for turn in mentions if "reply" in turn.labels]
    turned_away = [turn for turn in labelled if turn.labels["reply"] == "turned_away"]
    if labelled and len(turned_away) >= TURNED_AWAY_SHARE * len(labelled):
        yield Finding(
            pattern="turns_away_other_people",
            text="When the user speaks of other people, I want to ask about them.",
            reason=f"I turned away {len(turned_away)} of {len(labelled)} mentions of other people.",
            evidence={turn.turn_id: "a mention of other people, turned away" for turn in turned_away},
        )


def converse(log: PipelineLog, reply: str = "turned_away") -> None:
    """Record 40 turns, of which each fifth mentions other people."""
    for number in range(1, 41):
        labels = {"mentions": "other_people", "reply": reply} if number % 5 == 0 else {}
        with log.turn(f"t-{number}", PAIR, labels=labels):
            log.decision("responder", {"answered": True})


def main() -> None:
    with tempfile.TemporaryDirectory() as store, connect(store, detectors=[turns_away_other_people]) as log:
        converse(log)
        for intention in log.reflect(PAIR).formed:
            print(intention.text, intention.reason, f"Evidence: {', '.join(intention.evidence)}", sep="\n")


if __name__ == "__main__":
    main()
