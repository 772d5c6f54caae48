import pytest

from otel_novaberg import Intention, Pair
from otel_novaberg.reflection.rules import repository

ADA = Pair("ada", "nova")


def wish(dimension, *values, strength=0.5):
    text = f"Mehr {' und '.join(values)}."
    return Intention(text=text, dimension=dimension, promotes=values, strength=strength, pattern=text)


@pytest.fixture
def intend(log):
    """Gives a pair an intention, and lets this process know."""

    def put(intention, pair=ADA):
        rule = repository.put(log.runtime, pair, intention)
        log._rules_changed(pair)
        return rule

    return put


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn a first load into a neutral turn."""
    monkeypatch.setattr("otel_novaberg.reflection.steering.cache.FIRST_LOAD_SECONDS", 60)
