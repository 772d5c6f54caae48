"""`compare`, on simulated conversations."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from scipy import stats

from otel_novaberg import UsageError, connect
from otel_novaberg.support.significance import Count, Sample, compare_means, compare_shares, holm
from otel_novaberg.turns.release_gate import gate_fails
from tests.support.calls import call

A, B = "label.release=a", "label.release=b"


@pytest.fixture(scope="module")
def shop(engine):
    """In release b, `pay` fails more often, and a new key appears. Each conversation has three turns that are alike."""
    dice, began = random.Random(4), datetime.now(UTC) - timedelta(days=6)
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        for number in range(160):
            release, pair, tone = "ab"[number >= 80], (f"u-{number % 30}", "shop"), dice.choice(("warm", "plain"))
            fails = number % 80 < (4 if release == "a" else 32)
            for turn in range(3):
                at = began + timedelta(days=4 * (release == "b"), minutes=number, seconds=turn)
                with log.turn(
                    f"t-{number}-{turn}", pair, at=at, conversation=f"c-{number}", labels={"release": release}
                ):
                    log.decision("reply", {"tone": tone} | ({"voice": "on"} if release == "b" else {}))
                    call(log, "pay", "failed" if fails else "ok", f"card {number} declined" if fails else None)
            log.score("solved", not fails, conversation=f"c-{number}", pair=pair)
        for release in "ab":
            with log.turn(pair=("u-0", "shop"), conversation="on both sides", labels={"release": release}):
                log.decision("reply", {"tone": "warm"})
        yield log


@pytest.fixture(scope="module")
def compared(shop):
    return cache(lambda a, b, keys=(): shop.compare(a, b, keys=keys))


def test_a_planted_regression_is_found_by_conversation(compared):
    found = compared(A, B)

    assert (found.unit, found.a, found.b, found.both) == ("conversation", 80, 80, 1)
    assert {(each.key, each.value, each.a, each.b) for each in found.significant if each.value} == {
        ("failure", "pay", 4, 32),
        ("score.solved", "1", 76, 48),
    }
    failure = next(each for each in found.significant if each.value == "pay")
    assert 0 < failure.low < 0.35 < failure.high
    assert all(80 <= int(example.turn_id.split("-")[1]) < 112 for example in failure.examples)
    assert {len(each.examples) for each in found.differences if each.value is None} == {0}


def test_a_condition_that_both_sides_share_hides_no_finding(shop):
    found = shop.compare(f"{A} and tool=pay", f"{B} and tool=pay", keys=["failure"])

    assert [each.value for each in found.significant] == ["pay"]


def test_a_key_that_one_side_lacks_is_a_gap_and_what_defines_the_sides_is_no_finding(shop, compared):
    assert compared(A, B).gaps == {"voice": "a"}
    assert "tone" not in {each.key for each in shop.compare("key.tone=warm", "key.tone=plain").differences}
    assert "score.solved" not in {each.key for each in shop.compare("score.solved=false", "score.solved=1").differences}


def test_anything_failed_is_compared_only_where_it_says_more_than_one_named_failure(log, compared):
    for number in range(12):
        with log.turn(pair=("ada", "shop"), conversation=f"c-{number}", labels={"release": "ab"[number % 2]}):
            call(log, "pay" if number < 6 else "ship", "failed")

    def failures(found):
        return {each.value for each in found.differences if each.key == "failure"}

    assert (failures(compared(A, B)), failures(log.compare(A, B))) == ({"pay"}, {"pay", "ship", "*"})


def test_lists_numbers_and_tokens_are_counted_by_conversation_and_a_row_that_came_twice_once(log):
    for number in range(40):
        release = "ab"[number % 2]
        for depth in (1, 3) if release == "a" else (5 + number,):
            with log.turn(pair=("ada", "shop"), conversation=f"c-{number}", labels={"release": release}):
                log.decision("plan", {"steps": ["look", "pay"] if number < 7 else ["look"], "depth": depth})
                call(log, "small", kind="model", tokens=99 if release == "a" else 399)
    once = log.compare(A, B)
    engine = log.runtime.store.connection
    engine.raw("SYSTEM STOP MERGES raw_spans")
    engine.raw("INSERT INTO raw_spans SELECT * FROM raw_spans WHERE kind = 'model' OR choice['depth'] = '1'")
    twice = log.compare(A, B)
    engine.raw("SYSTEM START MERGES raw_spans")

    for found in (once, twice):
        by_name = {(each.key, each.value): each for each in found.differences}
        assert (by_name["steps", "pay"].a, by_name["steps", "pay"].b) == (4, 3)
        assert (by_name["depth", None].mean_a, by_name["depth", None].mean_b) == (2, 25)
        assert (by_name["tokens", None].mean_a, by_name["tokens", None].mean_b) == pytest.approx((100, 400))


@pytest.mark.parametrize(("others", "tests"), [(["plain"], 1), (["plain", "curt"], 3)])
def test_a_key_that_is_either_or_counts_once_in_the_correction(log, others, tests):
    for number in range(40):
        with log.turn(pair=("ada", "shop"), conversation=f"c-{number}", labels={"release": "ab"[number >= 20]}):
            log.decision("reply", {"tone": "warm" if 3 < number < 23 else others[number % len(others)]})

    warm = next(each for each in log.compare(A, B, keys=["tone"]).differences if each.value == "warm")

    assert warm.p == pytest.approx(tests * stats.fisher_exact([[16, 4], [3, 17]]).pvalue)


def test_periods_and_typed_conditions_are_sides_too(shop):
    by_time = shop.compare([{"label": "release", "value": "a"}], "period=last 3 days and tool=pay")

    assert (by_time.a, by_time.b) == (81, 80)


def test_a_conversation_that_runs_for_days_and_turns_without_one_count_by_day(log):
    noon = datetime.now(UTC).replace(hour=10) - timedelta(days=5)
    for conversation, user in (("long", "ada"), (None, "bo")):
        for day in (0, 0, 1, 3):
            with log.turn(
                pair=(user, "nova"), at=noon + timedelta(days=day), conversation=conversation, labels={"user": user}
            ):
                log.decision("router")

    found = log.compare("label.user=ada", "label.user=bo")

    assert (found.unit, found.a, found.b, found.too_little_data, found.could_be_missed) == ("day", 3, 3, True, 1)


@pytest.mark.parametrize(
    ("sides", "options", "code"),
    [
        ((A, B), (), 1),
        ((A, B), ("--key", "failure", "--min-size", "0.4"), 0),
        ((B, A), ("--key", "score.solved", "--better", "score.solved"), 0),
        ((A, B), ("--key", "tones"), 2),
    ],
)
def test_a_release_can_be_gated(shop, cli, sides, options, code):
    assert cli("compare", *sides, "--check", *options, "--store", shop.runtime.location).code == code


@pytest.mark.parametrize(
    ("sides", "key", "better", "min_size", "fails"),
    [
        ((A, B), "tone", (), 0, False),
        ((A, B), "failure", (), 0.3, True),
        ((B, A), "failure", (), 0, False),
        ((B, A), "score.solved", (), 0, True),
        ((A, B), "score.solved", ["score.solved"], 0, True),
    ],
)
def test_the_gate_passes_only_an_improvement_or_no_change(compared, sides, key, better, min_size, fails):
    found = compared(*sides)
    of_the_key = replace(found, differences=[each for each in found.differences if each.key == key])

    assert gate_fails(of_the_key, [key], better, min_size) is fails


@pytest.mark.parametrize(
    ("sides", "keys", "says"),
    [
        ((A, B), ("tone", "voice"), "never recorded voice"),
        ((A, f"{A} and status=failed"), ("tone",), "empty"),
        ((f"{A} and status=failed", B), ("tone",), "too little data"),
    ],
)
def test_the_gate_passes_nothing_that_it_could_not_check(compared, sides, keys, says):
    with pytest.raises(UsageError, match=says):
        gate_fails(compared(*sides, keys), keys, (), 0)


def test_the_command_says_differs_and_an_empty_side_passes_no_check(shop, cli):
    store = ("--store", shop.runtime.location)

    assert "pay failed" in cli("compare", A, B, *store).out
    assert set(cli("compare", A, B, *store, "--json").json["differences"][0]) >= {
        "key",
        "value",
        "a",
        "b",
        "low",
        "high",
        "significant",
    }
    assert cli("compare", A, "label.release=c", "--check", *store).code == 2


@pytest.mark.parametrize(
    "side",
    [
        "",
        "release",
        "relase=a",
        "status=broken",
        "period=soon",
        "tool=a,model=b",
        'word="\\q"',
        [A],
        "score.solved=true,status=failed",
        "duration>=0,key.tone=warm",
    ],
)
def test_a_side_that_cannot_be_read_is_refused(shop, side):
    with pytest.raises(UsageError):
        shop.compare(side, B)


@pytest.mark.parametrize("side", ["not period=today", "period!=today", "tool=pay,period=today"])
def test_a_misplaced_period_is_told_where_it_belongs(shop, side):
    with pytest.raises(UsageError, match="stands alone"):
        shop.compare(side, B)


@pytest.mark.parametrize("seed", range(20))
def test_the_statistics_agree_with_scipy(seed):
    dice = random.Random(seed)
    sizes = [dice.choice((3, 30, 300, 30_000)) for _ in "ab"]
    a, b = (Count(hits=round(size * dice.uniform(0, 0.3 if size < 1000 else 0.01)), turns=size) for size in sizes)
    first, second = ([dice.gauss(5, 1 + side) for _ in range(size)] for side, size in enumerate(sizes))
    welch = stats.ttest_ind(second, first, equal_var=False)
    wilson = [stats.binomtest(each.hits, each.turns).proportion_ci(method="wilson") for each in (a, b)]

    shares = compare_shares(a, b)
    means = compare_means(*(Sample(len(each), sum(each), sum(x * x for x in each)) for each in (first, second)))

    assert shares.p == pytest.approx(
        stats.fisher_exact([[each.hits, each.turns - each.hits] for each in (a, b)]).pvalue, rel=1e-5
    )
    gaps = (b.hits / b.turns - wilson[1].low, wilson[0].high - a.hits / a.turns)
    assert shares.low == pytest.approx(b.hits / b.turns - a.hits / a.turns - (gaps[0] ** 2 + gaps[1] ** 2) ** 0.5)
    assert means == pytest.approx((*welch.confidence_interval(), welch.pvalue), rel=1e-5)


def test_holms_correction_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
