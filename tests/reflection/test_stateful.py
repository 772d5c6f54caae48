"""Any order of turns, cycles, habits, feedback, time and restarts keeps the caps, the scopes and one rule a pattern."""

import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from otel_novaberg import connect
from otel_novaberg.reflection.rules import repository
from tests.reflection.support import ADA, BOB, EVEN, MOSTLY_WARM, repeated, support

PROFILE = support(window=10, rare_window=20, step=0.25)  # so that three statements reach the cap
PAIRS = st.sampled_from([ADA, BOB])
PROJECTS = st.sampled_from(["shop", "clinic"])


class Memory(RuleBasedStateMachine):
    """Each habit's action spells whom it is for, and each turn id its pair, so that a leak shows."""

    def __init__(self, engine):
        super().__init__()
        self.stack = ExitStack()
        self.store = self.stack.enter_context(engine.empty_store())
        self.now = datetime.now(UTC) - timedelta(days=1)
        self.turns = 0
        self.open("shop")

    def open(self, project):
        self.project = project
        with patch.dict(os.environ, OTEL_SERVICE_NAME=project):
            self.log = self.stack.enter_context(connect(self.store, PROFILE))

    def teardown(self):
        self.stack.close()

    def stored(self):
        return repository.all_rules(self.log.runtime.store)

    def known(self, pair):
        return repository.visible(self.log.runtime.store, pair, self.project)

    @initialize()
    def begin_with_a_rule_of_each_scope(self):
        self.converse_and_reflect(ADA, ("warm",))
        self.remember(ADA, "project", "it is late", "be brief", 1)
        self.remember(ADA, "global", "it rains", "be brief", 1)

    @rule(pair=PAIRS, tones=st.sampled_from([MOSTLY_WARM, EVEN, ("plain",)]))
    def converse_and_reflect(self, pair, tones):
        for tone in repeated(tones, 10):
            self.turns += 1
            self.now += timedelta(minutes=1)
            with self.log.turn(f"{pair.user_id}-{self.turns}", pair, at=self.now):
                self.log.decision("reply", {"tone": tone})
        self.now += timedelta(minutes=1)
        self.log.reflect(pair, now=self.now)

    @rule(pair=PAIRS)
    def reflecting_twice_is_reflecting_once(self, pair):
        self.log.reflect(pair, now=self.now)
        before = self.stored()
        self.log.reflect(pair, now=self.now)
        assert self.stored() == before

    @rule(
        pair=PAIRS,
        scope=st.sampled_from(["pair", "project", "global"]),
        when=st.sampled_from(["it is late", "It is LATE!", "it rains"]),
        then=st.sampled_from(["be brief", "be thorough"]),
        times=st.sampled_from([1, 3]),
    )
    def remember(self, pair, scope, when, then, times):
        whom = {"pair": pair.user_id, "project": self.project, "global": "all"}[scope]
        for _ in range(times):
            owner = pair if scope == "pair" else None
            self.log.remember(when, f"{then} for {whom}", owner, scope=scope, add=False, now=self.now)

    @rule(
        pair=PAIRS,
        message=st.sampled_from(["Mach weiter!", "Mach das nicht mehr", "Das war gut", "That was bad"]),
        which=st.integers(0, 3),
    )
    def feedback(self, pair, message, which):
        known = self.known(pair)
        others = [found for found in self.stored() if found.pair != pair]
        meant = known[which % len(known)]
        self.log.feedback(pair, message, meant, now=self.now)
        assert [found for found in self.stored() if found.pair != pair] == others
        if message == "Mach das nicht mehr":
            self.log.reflect(pair, now=self.now)
            assert meant.id not in [found.id for found in self.known(pair) if found.active]

    @rule(pair=PAIRS, days=st.sampled_from([1, 45, 400]))
    def time_passes(self, pair, days):
        self.now += timedelta(days=days)
        self.log.reflect(pair, now=self.now)

    @rule(project=PROJECTS)
    def restart(self, project):
        before = self.stored()
        self.log.close()
        self.open(project)
        assert self.stored() == before

    @invariant()
    def caps_scopes_and_patterns_hold(self):
        for pair in (ADA, BOB):
            known = self.known(pair)
            own = (found for found in known if found.id == found.key)
            patterns = [found.dimension or (found.scope, found.when.lower().rstrip("!")) for found in own]
            assert len(set(patterns)) == len(patterns)
            for found in known:
                assert (0.3 if found.active else 0.05) <= found.strength <= 0.95
                assert found.dimension or found.then.split()[-1] in (pair.user_id, self.project, "all")
                assert all(turn_id.startswith(pair.user_id) for turn_id in found.evidence)
                assert len(set(found.evidence)) == len(found.evidence)
                assert "rude" not in found.promotes


def test_any_order_of_events_keeps_the_rules(engine):
    quick = settings(
        max_examples=3, stateful_step_count=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )

    run_state_machine_as_test(lambda: Memory(engine), settings=quick)
