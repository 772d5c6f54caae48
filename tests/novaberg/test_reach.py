"""Intentions and the character reach the places where Nova decides."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Pair
from otel_novaberg.reflection import character
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.trials import Trial, TrialVerdict
from tests.novaberg.conftest import installed
from tests.steering.conftest import ADA, wish

BO = Pair("bo", "nova")


@pytest.fixture
def log(open_log):
    return open_log("novaberg", reflection={"character_shift": True, "core": {"tone": {"empathisch": 0.4}}})


def test_a_promoted_strategy_leads_in_a_bounded_share_of_turns_and_a_barred_one_never(log, host):
    repository.put(log.runtime, ADA, wish("strategy", "impuls", "perspektivwechsel", strength=0.9))
    log._rules_changed(ADA)

    with installed(log):
        steered, plain = (
            Counter(host.turn(log, "Hallo", pair=pair, turn_id=f"t{number}").strategies for number in range(300))
            for pair in (ADA, BO)
        )

    assert plain == {"Be Sp Im": 300}
    assert steered.keys() == {"Be Sp Im", "Im Be Sp"}
    assert steered["Im Be Sp"] / 300 == pytest.approx(0.3 * 0.9, abs=0.05)


def test_only_a_confirmed_intention_changes_her_character_text_and_that_can_be_undone(log, host):
    now = datetime.now(UTC)
    lasting = wish("tone", "direkt").with_progress(renewals=3, renewed_since=now - timedelta(days=21))
    for pair, verdict in ((ADA, TrialVerdict.WORKS), (BO, TrialVerdict.OPEN)):
        rule, stored = replace(lasting, trial=Trial(verdict=verdict)), character.StoredCharacter()
        character.save(
            log.runtime.store, pair, character.shifted(stored, rule, log.runtime.profile, now) or stored, now
        )
    log._rules_changed(ADA)

    with installed(log):
        assert host.turn(log, "Hallo").core.endswith("Ton: ein wenig öfter direkt.")
        assert host.turn(log, "Hallo", pair=BO).core == "Warm."
        assert host.turn(log, "Hallo", pair=Pair("ada", "other")).core == "Warm."
    with installed(log, character=False):
        assert host.turn(log, "Hallo").core == "Warm."
    log.undo_shift(ADA)
    with installed(log):
        assert host.turn(log, "Hallo").core == "Warm."
