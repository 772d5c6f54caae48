"""The adapters, on a stand-in with the names, arguments and results of the host's functions."""

import sys
from types import ModuleType, SimpleNamespace

import pytest

from otel_novaberg import UsageError
from otel_novaberg.novaberg.steering import steer, steered_affinities, steered_baseline
from tests.steering.conftest import ADA, wish

REPERTOIRE = {"Be": "kern", "Sp": "passt", "Im": "selten", "Pw": "unpassend"}
AFFINITIES = {"Pw": 0.7, "Be": 0.6, "Sp": 0.5, "Im": 0.5}
BASELINE = [
    {"emotion": "hoffnung", "gewicht": 0.5, "arousal": 0.4},
    {"emotion": "freude", "gewicht": 0.4, "arousal": 0.7},
]
STATE = {"user_id": "ada", "character_id": "nova", "turn_id": "t"}


@pytest.fixture
def host(monkeypatch):
    functions = {
        "gespraechsvektor": {
            "charakter_gewichtung_berechnen": lambda state: AFFINITIES,
            "dreischicht_prompt_bauen": lambda cluster, repertoire, gewichtung: " ".join(repertoire),
        },
        "ei_calc": {"_emotions_verlauf_berechnen": lambda turns, rolle="user", inject_current=True: BASELINE},
        "responder": {"_build_system_prompt": lambda state: "[IDENTITAET]"},
    }
    modules = {name: ModuleType(name) for name in functions}
    for name, module in modules.items():
        vars(module).update(functions[name])
        monkeypatch.setitem(sys.modules, f"graph.nodes.{name}", module)
    return SimpleNamespace(**modules)


def turn(log, host, state=STATE):
    with log.turn(state["turn_id"], (state["user_id"], state["character_id"])):
        affinities = host.gespraechsvektor.charakter_gewichtung_berechnen(state)
        return SimpleNamespace(
            affinities=affinities,
            shown=host.gespraechsvektor.dreischicht_prompt_bauen("glut", REPERTOIRE, affinities).split(),
            nova=host.ei_calc._emotions_verlauf_berechnen([], rolle="assistant", inject_current=False),
            user=host.ei_calc._emotions_verlauf_berechnen([]),
            prompt=host.responder._build_system_prompt(state),
        )


def test_intentions_reach_the_baseline_and_the_prompt_once_and_undo_takes_them_away(log, host, intend):
    intend(wish("strategy", "impuls", "perspektivwechsel"))
    intend(wish("emotion", "freude", "neugierig", "neutral", strength=0.8))
    plain = turn(log, host)

    steer(log)
    undo = steer(log)
    steered = turn(log, host)

    assert steered.affinities == AFFINITIES  # they could turn a tie in every turn, which no bound would hold
    assert steered.nova == [
        {"emotion": "freude", "gewicht": 0.52, "arousal": 0.7},
        {"emotion": "hoffnung", "gewicht": 0.5, "arousal": 0.4},
        {"emotion": "neugierig", "gewicht": 0.12, "arousal": 0.2},
    ]
    assert steered.user == plain.user
    assert steered.prompt.startswith("[IDENTITAET]\n\n")
    assert steered.prompt.count("Mehr freude") == 1
    assert turn(log, host, STATE | {"user_id": "bo"}) == plain
    undo()
    assert turn(log, host) == plain


def test_a_host_without_affinities_or_baseline_is_steered_from_its_own_defaults(log, intend):
    assert steered_affinities(log.steering(ADA), {}, REPERTOIRE) == {}
    assert steered_baseline(log.steering(ADA), []) == []
    intend(wish("strategy", "impuls"))

    assert steered_affinities(log.steering(ADA), {}, REPERTOIRE) == pytest.approx(
        {"Im": 0.575, "Be": 0.4625, "Sp": 0.4625}
    )


def test_the_shown_list_is_drawn_by_the_turn_id_from_what_is_on_offer(log, host):
    steer(log, shown=2)

    lists = [turn(log, host, STATE | {"turn_id": f"t{number % 20}"}).shown for number in range(40)]

    assert lists[:20] == lists[20:]
    assert {frozenset(shown) for shown in lists} == {frozenset(two.split()) for two in ("Be Sp", "Be Im", "Sp Im")}


@pytest.mark.expects_fault("cannot be steered")
def test_what_cannot_be_steered_is_left_to_the_host_and_reported(log, host, caplog):
    steer(log)

    assert host.ei_calc._emotions_verlauf_berechnen([], rolle="assistant") == BASELINE
    assert "No turn is running" in caplog.text


def test_a_host_that_lacks_a_place_is_left_as_it_was(log, host):
    before = host.ei_calc._emotions_verlauf_berechnen
    del host.responder._build_system_prompt

    with pytest.raises(UsageError, match=r"responder\._build_system_prompt cannot be found"):
        steer(log)
    assert host.ei_calc._emotions_verlauf_berechnen is before
