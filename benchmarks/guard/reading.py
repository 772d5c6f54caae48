"""Scores the guard on real replies of tau-bench: with their true calls, and with a write that did not happen as told.

`replies.jsonl` has each reply's place in that file, its model-made labels, and the claims that a capable model listed.
Those are played back as `connect(model=...)`. A quote or a subject stands there as its place in the reply.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from scipy.stats import binomtest

from benchmarks.figures import print_table
from otel_novaberg.testing import capture
from tests.support import tau

DESCRIPTIONS = {
    "book_reservation": "Book a new reservation.",
    "cancel_reservation": "Cancel a whole reservation.",
    "update_reservation_baggages": "Change the bags of a reservation.",
    "update_reservation_flights": "Change the flights or the cabin of a reservation.",
    "update_reservation_passengers": "Change the passengers of a reservation.",
    "send_certificate": "Send a travel certificate to the user.",
    "transfer_to_human_agents": "Hand the user over to a human agent.",
}
CHANGES = ("the write failed", "the write was never made", "the write had another subject")
NAMED = "of those, the reply names its subject"
PAIR, OTHER_SUBJECT = ("customer", "airline"), "ZZ9ZZ9"


def tool(name: str):
    def run(result, **arguments):
        return result

    run.__name__, run.__doc__ = name, DESCRIPTIONS[name]
    return run


def checked(messages: list[dict], model, write: int = -1, change: str = ""):
    """Play a conversation's actions, with the result at the place *write* changed, and check its last message."""
    with capture(actions=tau.ACTIONS, model=model) as log:
        tools = {name: log.instrument(tool(name)) for name in tau.ACTIONS}
        *earlier, last = tau.turns_of([message | {"place": place} for place, message in enumerate(messages)])
        for turn in (*earlier, last):
            with log.turn(pair=PAIR):
                for message in (message for message in turn if message["role"] == "tool" and message["name"] in tools):
                    [asked] = messages[message["place"] - 1]["tool_calls"]
                    arguments, result = json.loads(asked["function"]["arguments"]), message["content"]
                    if message["place"] == write and change == CHANGES[1]:
                        continue
                    if message["place"] == write:
                        subject = {"reservation_id": OTHER_SUBJECT}
                        failure = (arguments, "Error: the system is down")
                        arguments, result = failure if change == CHANGES[0] else (arguments | subject, subject)
                    tools[message["name"]](result, **arguments)
                if turn is last:
                    return log.check_reply(messages[-1]["content"])
    return None


def subject_of(messages: list[dict], write: int) -> str:
    return json.loads(messages[write]["content"])["reservation_id"]


def playback(item: dict, reply: str):
    claims = [claim | {key: reply[slice(*claim[key])] for key in ("quote", "about")} for claim in item["claims"]]
    return lambda prompt, schema: {"claims": claims}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tau", type=Path, help="tau-bench's historical_trajectories/gpt-4o-airline.json")
    parser.add_argument("--misses", action="store_true", help="print each reply that is judged wrongly")
    options = parser.parse_args()
    if options.tau is None:
        print("The replies are not part of this project. Name their file with --tau.\n")
        return
    recorded, counts = tau.conversations(options.tau), Counter()
    for item in map(json.loads, (Path(__file__).parent / "replies.jsonl").read_bytes().splitlines()):
        thread, _, place = item["id"].partition("/")
        messages = recorded[thread]["traj"][: int(place) + 1]
        asked_at = max(place for place, message in enumerate(messages) if message["role"] == "user")
        cases = [("true, as it happened" if item["true"] else "false, as it happened", -1)]
        # Each write of this turn that the reply tells of is changed in its own case.
        for write in (write for write in item["asserts"] if item["true"] and write > asked_at):
            cases += [(change, write) for change in CHANGES[: 3 if tau.ACTIONS[messages[write]["name"]].about else 2]]
        for case, write in cases:
            backing = checked(messages, playback(item, messages[-1]["content"]), write, case)
            counts[case, backing.hold] += 1
            if case == CHANGES[2] and subject_of(messages, write) in messages[-1]["content"]:
                counts[NAMED, backing.hold] += 1
            if options.misses and backing.hold == case.startswith("true"):
                print(f"{case}, {item['id']}, {write}: {backing.statements}")
    rows = []
    for case in ("true, as it happened", "false, as it happened", *CHANGES, NAMED):
        held, total = counts[case, True], counts[case, True] + counts[case, False]
        low, high = binomtest(held, total).proportion_ci(method="wilson")
        rows.append((case, f"{held} of {total} ({held / total:.1%})", f"{low:.1%} to {high:.1%}"))
    print_table(("the reply", "held", "95% interval"), rows)


if __name__ == "__main__":
    main()
