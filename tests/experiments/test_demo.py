"""On the demo's real graphs, with its scripted model."""

import json
from collections import defaultdict

from otel_novaberg.demo import Companion, script
from otel_novaberg.experiments import experiment
from otel_novaberg.model.experiment_arms import arm_labels


def test_an_intention_moves_the_strategy_inside_the_cap_and_the_placebo_does_not(cli, store, sql):
    report = cli("experiment", "--demo", "--store", store, "--json").json

    intention, placebo, _ = report["effects"]
    assert (intention["verdict"], placebo["verdict"]) == ("moved", "did not move")
    assert 0.05 < intention["effect"] < 0.3 * 0.55  # all that the one other strategy may give
    assert placebo["effect"] == 0
    applied = sql(
        "SELECT DISTINCT choice['before'] AS b, choice['after'] AS a FROM records WHERE choice['lever'] = 'weights'"
    )
    ((before, after),) = (map(json.loads, row.values()) for row in applied)
    assert before != after
    assert all(0.7 <= new / old <= 1.3 for old, new in zip(before, after, strict=True))


def test_an_intention_moves_the_baseline_inside_the_cap_and_the_placebo_does_not(open_log):
    log = open_log("novaberg")
    turns = {line.topic: [line.text] * 3 for line in list(script.LINES)[:4]}
    companion, felt = Companion(log), defaultdict(float)

    def run_turn(pair, text):
        state = companion.run_turn(pair, text)
        for entry in state["nova_emotions_verlauf"]:
            felt[arm_labels(pair)["arm"], entry["emotion"]] += entry["gewicht"]
        return state["baseline"]["neugierig"]

    report = experiment(log, run_turn, turns, "emotion=neugierig", quantity=float, strength=0.95, placebo="strategy=Im")

    assert (report.verdict, report.effect("placebo").verdict) == ("moved", "did not move")
    assert 0.14 < report.effect().effect <= 0.15
    assert felt["intention", "neugierig"] > felt["control", "neugierig"] == felt["placebo", "neugierig"]
