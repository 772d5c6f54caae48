"""Every query of the dashboards and alert rules, on the real engine."""

from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg.model.settings import Settings
from otel_novaberg.store.location import locate
from otel_novaberg.store.store import Store
from tests.dashboards.grafana import ALERTS, DASHBOARDS, Grafana, panels_of
from tests.page.history import AWKWARD_OPTION, AWKWARD_TURN, LOST_RECORDS, MARKUP, PANELS_READ

TIMESERIES = 0


@pytest.fixture(scope="module")
def history_store(history):
    with Store(locate(Settings.load(store=history))) as opened:
        yield opened


@pytest.fixture
def grafana(history_store):
    return Grafana(history_store, remembered=PANELS_READ)


def every_panel(grafana, name):
    return {title: grafana.panel(name, title) for title in panels_of(name)}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_each_panel_has_rows_in_the_shape_that_it_draws(grafana, name):
    found = every_panel(grafana.open(name, pair="demo/nova"), name)

    if "Trials over time" in found:
        found["Trials over time"] = grafana.open(name, pair="tess/nova").panel(name, "Trials over time")
        grafana.open(name, pair="demo/nova")
    assert found.pop("Losses", []) == []  # the only loss is another pair's
    for title, rows in found.items():
        panel = panels_of(name)[title]
        assert rows, title
        assert {styled["matcher"]["options"] for styled in panel["fieldConfig"].get("overrides", [])} <= set(rows[0])
        if panel["type"] == "stat":
            assert grafana.stat(name, title) is not None, title
        if panel["targets"][0]["format"] == TIMESERIES:
            times = [next(iter(row.values())) for row in rows]
            assert isinstance(times[0], datetime), title
            assert times == sorted(times), title


def test_an_empty_store_gives_no_error_invents_nothing_and_raises_no_alert(log):
    grafana = Grafana(log.runtime.store, remembered={})

    found = {name: every_panel(grafana.open(name), name) for name in DASHBOARDS}

    for name, panels in found.items():
        assert {value for rows in panels.values() for row in rows for value in row.values()} <= {0, None}, name
    assert found["overview"]["Coverage"] == [{"coverage": None}]
    assert [grafana.firing(uid) for uid in ALERTS] == [{}] * len(ALERTS)


@pytest.mark.parametrize("name", sorted(DASHBOARDS.keys() - {"users", "audit"}))
def test_a_pair_with_a_quote_and_a_backslash_sees_its_own_rows_only(grafana, name):
    assert AWKWARD_OPTION in grafana.options(name, "pair")
    own_sign = {"overview": AWKWARD_TURN, "repertoire": "sachlich", "turn": MARKUP, "intentions": MARKUP}[name]

    found = every_panel(grafana.open(name, pair=AWKWARD_OPTION, turn=AWKWARD_TURN), name)

    texts = [str(value) for rows in found.values() for row in rows for value in row.values()]
    assert any(own_sign in text for text in texts)
    assert not any("demo-" in text for text in texts)


def test_a_turn_of_another_pair_shows_nothing(grafana):
    found = every_panel(grafana.open("turn", pair=AWKWARD_OPTION, turn="demo-001"), "turn")

    assert not any(found.values())


def test_the_heat_map_tells_missing_from_not_on_the_path(grafana):
    rows = grafana.open("overview", pair=AWKWARD_OPTION).panel("overview", "Coverage by node and day")

    shades = {row["node"]: row["shade"] for row in rows}
    assert [shades[node] for node in ("perzeption", "tribunal", "responder", "planner")] == [1, 1 / 6, 0, -1]


def test_the_dimensions_on_offer_are_those_of_the_newest_turn(grafana):
    shown = grafana.open("repertoire", pair="demo/nova").panel("repertoire", "All dimensions")

    assert grafana.options("repertoire", "dimension") == [row["dimension"] for row in shown] != []


def test_the_time_range_narrows_the_panels(grafana):
    grafana.open("overview", pair=AWKWARD_OPTION)
    in_a_month = grafana.stat("overview", "Turns")
    grafana.looks_back = timedelta(days=1)

    assert (in_a_month, grafana.stat("overview", "Turns")) == (6, 0)


def test_the_waterfall_is_one_tree_over_the_turns_graph_runs(grafana):
    spans = grafana.open("turn", pair="demo/nova").panel("turn", "Waterfall")

    assert len({span["traceID"] for span in spans}) == 1
    assert {span["parentSpanID"] for span in spans} - {span["spanID"] for span in spans} == {""}
    assert sum(span["serviceName"] == "run" for span in spans) >= 2


@pytest.mark.parametrize(("viewer", "zone"), [("America/New_York", "America/New_York"), ("utc", "UTC"), ("'\\", "UTC")])
def test_days_are_those_of_the_viewer(grafana, viewer, zone):
    grafana.variables["__timezone"] = viewer

    assert grafana.options("overview", "zone") == [zone]


def test_lost_records_raise_an_alert(grafana):
    assert grafana.firing("novaberg-records-lost") == {"spool_full": LOST_RECORDS}


def test_a_node_is_silent_after_five_turns_and_until_it_writes_again(log):
    began = datetime.now(UTC) - timedelta(hours=1)
    silent_turns = []
    for minute, nodes in enumerate([("perzeption", "router"), *[("perzeption",)] * 5, ("perzeption", "router")]):
        with log.turn(minute, ("ada", "nova"), at=began + timedelta(minutes=minute)):
            for node in nodes:
                log.decision(node)
        if minute < 4:
            continue
        assert log.flush(60)
        firing = Grafana(log.runtime.store).firing("novaberg-node-silent")
        assert not {"perzeption", "planner"} & set(firing)  # one writes, and the other is not on the path
        silent_turns.append(firing.get("router"))

    assert silent_turns == [None, 5, None]  # after four silent turns, after five, and after it wrote
