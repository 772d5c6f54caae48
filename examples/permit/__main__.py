"""Plays three simulated cases up to where each needs a person. Run it again after a review, and they go on."""

import argparse
import shlex
import sys

from examples.permit.cases import play
from examples.permit.office import PROFILE, Office
from otel_novaberg import NovabergError, connect


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.permit", description=__doc__)
    parser.add_argument("--store", required=True, metavar="DIR", help="a folder for the store and the outbox")
    store = parser.parse_args(arguments).store
    try:
        with connect(store, PROFILE) as log:
            office = Office(log, log.runtime.location.home / "outbox")
            office.calibrate()
            outcomes = play(office)
    except (NovabergError, OSError) as error:
        sys.exit(f"Error: {error}")
    print("Simulated cases, judged by a scripted model:\n")
    for case, held in outcomes.items():
        print(f"  {case:<9}", f"{held.state} at {held.step}. {held.reason}" if held else "done; the notice is sent.")
    at = "--store URL" if "://" in store else f"--store {shlex.quote(store)}"  # a URL may hold a password
    print(f"\nLetters are in {office.outbox}. Review what waits, then run this again:\n")
    for command in ("review", "review unsure --accept", "case new-plan", "serve"):
        print(f"  otel-novaberg {command} {at}")


if __name__ == "__main__":
    main()
