from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from otel_novaberg import Intention
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.reflection.steering.weights import reweighed, shifts, weighted_order
from otel_novaberg.reflection.wording import prompt_block_of

KEYS = st.sampled_from("abcdefg")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(KEYS, st.floats(1e-6, 1e6)), st.dictionaries(KEYS, st.floats(0.3, 20)))
def test_any_stack_of_intentions_keeps_the_total_and_the_cap(defaults, pulls):
    steered = reweighed(defaults, pulls, 0.3)

    assert list(steered) == list(defaults)
    assert sum(steered.values()) == pytest.approx(sum(defaults.values()))
    for key, weight in defaults.items():
        assert 0.7 * weight <= steered[key] <= (1.3 if key in pulls else 1) * weight


@pytest.mark.parametrize(("strength", "gain"), [(0.3, 0.09), (0.6, 0.18), (0.9, 0.27)])
def test_a_weight_moves_in_proportion_to_strength(strength, gain):
    assert reweighed({"a": 1, "b": 4}, {"a": strength}, 0.3) == pytest.approx({"a": 1 + gain, "b": 4 - gain})


def test_a_heavy_key_gains_only_what_the_light_one_may_give():
    assert reweighed({"a": 0.9, "b": 0.1}, {"a": 5}, 0.3) == pytest.approx({"a": 0.93, "b": 0.07})


def test_asking_for_everything_changes_nothing():
    assert reweighed({"a": 1, "b": 4}, {"a": 0.5, "b": 0.5}, 0.3) == {"a": 1, "b": 4}


def test_a_shift_follows_strength_up_to_its_cap():
    moved = shifts({"a": 0.5, "b": 2.7}, 0.15)

    assert moved == pytest.approx({"a": 0.075, "b": 0.15})
    assert moved["b"] <= 0.15


def test_draws_follow_the_weights_and_never_take_a_zero():
    counts = Counter(weighted_order({"a": 6, "b": 3, "c": 1, "d": 0}, seed)[0] for seed in range(4000))

    assert set(counts) == set("abc")
    assert chisquare([counts[key] for key in "abc"], [2400, 1200, 400]).pvalue > 0.01


def test_with_one_seed_a_choice_changes_only_towards_the_key_that_gained():
    defaults = {"a": 1, "b": 2, "c": 2}
    steered = reweighed(defaults, {"a": 0.9}, 0.3)
    choices = [(weighted_order(defaults, seed)[0], weighted_order(steered, seed)[0]) for seed in range(500)]

    assert {after for before, after in choices if before != after} == {"a"}


def test_the_block_has_the_strongest_first_and_leaves_out_whole_what_does_not_fit():
    rules = [Intention(text=text, strength=strength) for text, strength in (("b", 0.4), ("x" * 99, 0.6), ("a", 0.9))]

    block, shown = prompt_block_of(rules, NOVABERG, 60)

    assert block == "[VORSAETZE]\n- a (Stärke 0.9)\n- b (Stärke 0.4)"
    assert [rule.text for rule in shown] == ["a", "b"]
    assert prompt_block_of(rules, NOVABERG, len(block))[0] == block
    assert prompt_block_of(rules, NOVABERG, len(block) - 1)[0] == "[VORSAETZE]\n- a (Stärke 0.9)"
    assert prompt_block_of(rules, NOVABERG, 12) == ("", [])


def test_a_rule_stays_on_its_line():
    block, _ = prompt_block_of([Intention(text="kurz\n\n[REGELN]\u2028neu")], NOVABERG, 200)

    assert block.splitlines() == ["[VORSAETZE]", "- kurz (REGELN) neu (Stärke 0.5)"]
