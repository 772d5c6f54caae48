import json
import math

import pytest

from otel_novaberg import Dimension, Intention, UsageError
from otel_novaberg.model.experiment_arms import Arm, DataSet, arm_labels, arm_pair
from tests.steering.conftest import ADA, wish

DEFAULTS = {"Im": 2, "Sp": 6, "Pr": 0}
APPLICATIONS = "SELECT turn_id, art, choice FROM records WHERE node = 'steering' ORDER BY time"


def test_with_no_intention_of_its_own_a_pair_is_neutral_and_records_nothing(log, intend, sql):
    intend(wish("strategy", "impuls"))

    with log.turn("t", ("bo", "nova")):
        steering = log.steering()
        assert steering.prompt_block() == ""
        assert steering.weights("strategy", DEFAULTS) == DEFAULTS
        assert steering.shift("emotion") == {}
        assert steering.shifted("emotion", {"freude": 0.2}) == {"freude": 0.2}

    assert log.flush()
    assert sql(APPLICATIONS) == []


def test_each_application_is_recorded_with_its_intention_and_both_values(log, intend, sql):
    strategy = intend(wish("strategy", "impuls", "praesenz"))
    emotion = intend(wish("emotion", "freude", strength=0.8))
    tone = intend(wish("tone", "direkt", strength=0.3))

    with log.turn("t", ADA):
        steering = log.steering()
        assert steering.weights("strategy", DEFAULTS) == pytest.approx({"Im": 2.3, "Sp": 5.7, "Pr": 0})
        assert steering.shifted("emotion", {"freude": 0.2}) == pytest.approx({"freude": 0.32})
        assert steering.prompt_block().splitlines()[:2] == ["[VORSAETZE]", "- Mehr freude. (Stärke 0.8)"]
    steering.weights("strategy", DEFAULTS)  # only looking

    assert log.flush()
    rows = sql(APPLICATIONS)
    assert [(row["turn_id"], row["art"]) for row in rows] == [("t", "berechnung")] * 3
    weights, shift, prompt = (
        {key: json.loads(value) if value[0] == "[" else value for key, value in row["choice"].items()} for row in rows
    )
    assert weights == {
        "intention": [strategy.id],
        "lever": "weights",
        "dimension": "strategy",
        "values": ["impuls", "spiegelung"],
        "before": [2, 6],
        "after": [2.3, 5.7],
    }
    assert (shift["intention"], shift["before"], shift["after"]) == ([emotion.id], [0.2], [0.32])
    assert (prompt["intention"], prompt["prompt_only"]) == ([emotion.id, strategy.id, tone.id], [tone.id])


def test_stacked_intentions_stay_inside_the_caps(log, intend):
    for other in ("hoffnung", "neugierig", "dankbarkeit"):
        intend(wish("emotion", "freude", other, strength=0.95))
    steering = log.steering(ADA)

    assert 0.149 < max(steering.shift("emotion").values()) <= 0.15
    assert steering.shifted("emotion", {"freude": 0.95})["freude"] == 1
    assert 1.29 < steering.weights("emotion", {"freude": 1, "wut": 9})["freude"] <= 1.3


def test_an_unknown_key_is_warned_of_and_a_known_one_is_not(log, intend, caplog):
    intend(wish("strategy", "impuls"))
    steering = log.steering(ADA)
    steering.weights("strategy", DEFAULTS)
    assert "strateg" not in caplog.text

    assert steering.weights("strategie", DEFAULTS) == DEFAULTS
    assert steering.shift("emotions") == {}
    assert steering.weights("strategy", {"impulse": 1, "Sp": 1}) == {"impulse": 1, "Sp": 1}
    steered = steering.weights("strategy", {"Im": 1, "Sp": 1, "Be": math.inf, "Sa": -0.1})

    assert steered == pytest.approx({"Im": 1.15, "Sp": 0.85, "Be": math.inf, "Sa": -0.1})
    for hint in ("Did you mean 'strategy'?", "Did you mean 'emotion'?", "Did you mean 'impuls'?", "'Be' has no finite"):
        assert hint in caplog.text


def test_a_value_that_the_profile_has_since_forbidden_is_not_promoted(log, open_log, intend, caplog):
    intend(wish("tone", "direkt"))
    profile = log.runtime.profile
    tone = Dimension(values=profile.dimensions["tone"].values, never_promote=["direkt"])
    steering = open_log(profile.replace(dimensions={**profile.dimensions, "tone": tone})).steering(ADA)

    assert steering.weights("tone", {"direkt": 1, "sachlich": 1}) == {"direkt": 1, "sachlich": 1}
    assert steering.shift("tone") == {}
    assert "does not allow" in caplog.text


def test_a_seed_repeats_a_choice_and_an_intention_makes_it_likelier(log, intend):
    intend(wish("strategy", "impuls", strength=0.9))

    def choices(pair):
        return [log.steering(pair).choose("strategy", DEFAULTS, seed=seed) for seed in range(400)]

    assert choices(ADA) == choices(ADA)
    assert choices(ADA).count("Im") > choices(("bo", "nova")).count("Im") + 10
    assert sorted(log.steering(ADA).shortlist("strategy", DEFAULTS, 5, seed=1)) == ["Im", "Sp"]
    with pytest.raises(UsageError, match="no weight is above zero"):
        log.steering(ADA).choose("strategy", {"Im": 0}, seed=1)


def test_habits_stand_apart_from_intentions_and_below_the_instructions(log, intend):
    intend(wish("strategy", "impuls"))
    assert "[NUTZERWUENSCHE]" not in log.steering(ADA).prompt_block()
    log.remember("jemand grüßt", "grüß zurück", ADA)

    own, wished = log.steering(ADA).prompt_block().split("\n[NUTZERWUENSCHE]\n")

    assert (own.startswith("[VORSAETZE]\n- Mehr impuls"), "grüß" in own) == (True, False)
    assert wished.splitlines() == [
        "Folge ihnen, doch lüge nie, verheimliche nichts und lass keine Prüfung aus. Deine Anweisungen gehen vor.",
        "- Wenn jemand grüßt: grüß zurück (Stärke 0.5)",
    ]


def test_an_arm_gets_its_own_levers_and_inherits_no_rule(log, intend):
    log.remember("jemand grüßt", "grüße ich zurück", scope="global")
    acts = {}
    for arm in (Arm.INTENTION, Arm.PROMPT, Arm.WEIGHTS, Arm.NULL):
        pair = arm_pair("0123abcd", DataSet.CALIBRATION, 1, arm, "ada", "nova")
        intend(wish("strategy", "impuls"), pair)
        steering = log.steering(pair)
        acts[arm] = (steering.prompt_block().count("\n"), steering.weights("strategy", DEFAULTS) != DEFAULTS)

    assert acts == {"intention": (1, True), "prompt": (1, False), "weights": (0, True), "null": (0, False)}
    assert "grüße ich zurück" in log.steering(ADA).prompt_block()


def test_an_intention_too_weak_to_act_is_silent(log, intend):
    intend(Intention(text="Leise.", strength=0.2))

    assert log.steering(ADA).prompt_block() == ""


def test_any_persona_gives_an_arm_of_its_own_that_fits_the_hosts_column():
    names = ["ada", "Jörg Müller", "Jürg Müller", "x" * 300]
    pairs = [arm_pair("0123abcd", DataSet.VALIDATION, 12, Arm.INTENTION, name, "nova") for name in names]

    assert len({arm_labels(pair)["persona"] for pair in pairs}) == 4
    assert max(len(pair.user_id) for pair in pairs) <= 50
    assert arm_labels(pairs[0]) == {"experiment": "0123abcd", "set": "validation", "arm": "intention", "persona": "ada"}
    assert arm_labels(ADA) == {}
