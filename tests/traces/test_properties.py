"""Whatever the tree, the order, the way in and the interruptions, each call is stored once, under its own owner."""

import itertools
import random
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress

import pytest

from otel_novaberg import StoreUnavailable, connect
from otel_novaberg.spool.delivery import ship_spool
from otel_novaberg.store.connection import Connection
from tests.traces import random_trees
from tests.traces.random_trees import AGENTS, PROFILE, USERS, forest, owner_by_the_model, play
from tests.traces.support import sender, spans_of, write_file

RAN = "SELECT tool, user_id, character_id, turn_id FROM tool_calls WHERE status = 'ok'"
EVERYTHING = (
    "SELECT * FROM spans WHERE kind != 'search' ORDER BY trace_id, span_id, user_id, character_id",
    "SELECT * EXCEPT (open) FROM turns ORDER BY turn_id, user_id, character_id",
)
BY_TOOL = {"measure": "calls", "group_by": "tool", "where": [{"tool": "*", "status": ["ok"]}]}


def assert_as_the_model_says(rows, expected):
    """*expected* has the user, the character and the turn of each tool."""
    assert sorted((row["tool"], row["user_id"], row["character_id"]) for row in rows) == sorted(
        (tool, *owner[:2]) for tool, owner in expected.items()
    )
    turns, modelled = defaultdict(set), defaultdict(set)
    for row in rows:
        turns[row["turn_id"]].add(row["tool"])
        modelled[expected[row["tool"]][2]].add(row["tool"])
    assert sorted(map(sorted, turns.values())) == sorted(map(sorted, modelled.values()))


def tools_in(nodes):
    return [node for node in nodes if node.operation == "execute_tool"]


def batches(chance, spans, count):
    """Shuffle the spans, deliver some twice, and cut them into batches."""
    spans = spans + chance.sample(spans, len(spans) // 5)
    chance.shuffle(spans)
    cuts = [0, *sorted(chance.sample(range(1, len(spans)), count - 1)), len(spans)]
    return [spans[start:end] for start, end in itertools.pairwise(cuts)]


def test_each_way_in_gives_the_models_owners_and_the_same_rows(log, engine, sql, cli, tmp_path):
    chance, nodes = random.Random(0), forest(0, trees=24)
    expected = {node.name: owner_by_the_model(node) for node in tools_in(nodes)}
    searched_after = chance.sample(nodes, 4)

    def search(its_log):
        its_log.search(BY_TOOL, (chance.choice(USERS), chance.choice(AGENTS)))

    spans = spans_of(
        lambda provider: play(provider, nodes, lambda node: node in searched_after and search(log)),
        log.span_processor(),
    )
    assert_as_the_model_says(sql(RAN), expected)
    for pair in {owner[:2] for owner in expected.values() if owner[0]}:
        assert log.search(BY_TOOL, pair).groups == {tool: 1 for tool, owner in expected.items() if owner[:2] == pair}
    in_the_process = [sql(query) for query in EVERYTHING]

    with engine.empty_store() as served, connect(served, PROFILE) as server:
        for batch in batches(chance, spans, 5):
            sender(server)(*batch)
            if chance.random() < 0.5:
                search(server)
        assert_as_the_model_says(sql(RAN, served), expected)
        assert [sql(query, served) for query in EVERYTHING] == in_the_process

    with engine.empty_store() as imported:
        for number, batch in enumerate(batches(chance, spans, 3)):
            assert cli("import", write_file(tmp_path / f"{number}.json", batch), "--store", imported).code == 0
        assert [sql(query, imported) for query in EVERYTHING] == in_the_process


@pytest.mark.parametrize("seed", range(2))
def test_a_kill_in_mid_run_loses_no_call_that_had_ended(store, sql, seed):
    nodes = forest(seed)
    spans = random.Random(seed).randrange(len(nodes) // 2, len(nodes))

    command = [sys.executable, random_trees.__file__, store, str(seed), str(spans)]
    worker = subprocess.run(command, capture_output=True, text=True, check=False)

    assert worker.returncode == -signal.SIGKILL, worker.stderr
    ended = set(worker.stdout.split())
    calls = [node for node in tools_in(nodes) if node.name in ended]
    assert_as_the_model_says(
        sql(RAN), {node.name: owner_by_the_model(node, lambda above: above.name in ended) for node in calls}
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_shipper_that_dies_after_any_statement_leaves_nothing_wrong(log, sql, monkeypatch, seed):
    chance, nodes = random.Random(seed), forest(seed + 10)
    processor, store = log.span_processor(), log.runtime.store
    log.runtime.shipper.close()  # the test ships, and no thread does

    def dying(request):
        def send(*arguments, **options):
            result = request(*arguments, **options)
            if chance.random() < 0.15:
                raise StoreUnavailable("It dies before it hears the answer.")
            return result

        return send

    with monkeypatch.context() as patch:
        patch.setattr(Connection, "raw", dying(Connection.raw))
        patch.setattr(Connection, "insert", dying(Connection.insert))
        for batch in batches(chance, spans_of(lambda provider: play(provider, nodes)), 8):
            for span in batch:
                processor.on_end(span)
            log.runtime.shipper.spool.seal()
            with suppress(StoreUnavailable):
                ship_spool(store)

    assert_as_the_model_says(sql(RAN), {node.name: owner_by_the_model(node) for node in tools_in(nodes)})
    assert sql("SELECT DISTINCT user_id, character_id, turn_id FROM turns ORDER BY ALL") == sql(
        "SELECT DISTINCT user_id, character_id, turn_id FROM spans ORDER BY ALL"
    )
