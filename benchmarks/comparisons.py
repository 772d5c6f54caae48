"""How often `compare` finds a difference where there is none, and how often it finds a planted one."""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta

from benchmarks.figures import print_table, verdict
from otel_novaberg import PipelineLog, connect

KEYS = 50
CONVERSATIONS = 300  # on each side

# ClickHouse makes the rows, as there are millions. A conversation draws each key once, and its three turns repeat
# that draw, so that they are as alike as can be. Key 0 of side b has the share that is given.
_FILL = """
INSERT INTO raw_spans (time, trace_id, span_id, user_id, character_id, turn_id, conversation_id, kind, art, node,
    outcome, choice, labels, closes_turn)
WITH intDiv(number, 3) AS conversation, if(conversation < {each:UInt32}, 'a', 'b') AS release
SELECT
    addSeconds({day:DateTime64(6, 'UTC')}, number), sipHash128(number, {seed:UInt32}),
    cityHash64(number, {seed:UInt32}),
    toString(conversation), 'shop', concat(toString({seed:UInt32}), '-', toString(number)),
    concat(toString({seed:UInt32}), '-', toString(conversation)),
    'decision', 'switch', 'reply', 'ok',
    mapFromArrays(
        arrayMap(key -> concat('key', toString(key)), range({keys:UInt32})),
        arrayMap(
            key -> if(
                sipHash64(conversation, key, {seed:UInt32}) % 1000
                    < multiIf(key > 0, 50 + 9 * key, release = 'b', {per_mille:UInt32}, 200),
                'yes', 'no'
            ),
            range({keys:UInt32})
        )
    ),
    map('release', release), true
FROM numbers(6 * {each:UInt32})
"""


def significant_keys(log: PipelineLog, seed: int, share: float) -> set[str]:
    """Simulate two releases on a day of their own, and return the keys that `compare` calls different."""
    day = datetime.now(UTC).replace(hour=1, minute=0) - timedelta(days=1 + seed)
    shape = {"each": CONVERSATIONS, "keys": KEYS, "per_mille": round(1000 * share)}
    log.runtime.store.connection.raw(_FILL, shape | {"day": day, "seed": seed})
    found = log.compare(*(f"label.release={release} and period={day:%Y-%m-%d}" for release in "ab"))
    if (found.a, found.b) != (CONVERSATIONS, CONVERSATIONS):
        raise SystemExit(f"The sides have {found.a} and {found.b} conversations.")
    return {each.key for each in found.significant}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        connect(folder, "langgraph", timezone="UTC") as log,
    ):
        false = sum(bool(significant_keys(log, seed, 0.2)) for seed in range(runs))
        planted = runs // 2
        true = sum("key0" in significant_keys(log, runs + seed, 0.35) for seed in range(planted))
    print_table(
        ("simulated", "runs with a finding", "target"),
        [
            ("no difference", f"{false} of {runs}", f"at most 8%: {verdict(false <= 0.08 * runs)}"),
            ("20% against 35%", f"{true} of {planted}", f"75% or more: {verdict(true >= 0.75 * planted)}"),
        ],
    )


if __name__ == "__main__":
    main()
