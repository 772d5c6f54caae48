"""Nova's own model gets the schema in its prompt, and no call of ours that could wait goes ahead of a reply."""

from types import SimpleNamespace

from otel_novaberg.novaberg import NovaModel
from tests.steering.conftest import ADA


def test_a_call_outside_a_reply_waits_until_no_message_is_under_way(open_log, host, monkeypatch):
    calls, services = [], host.modules["services.model_services"]

    def submit_sync(request, timeout):
        calls.append((request.expect_json, bool(host.busy), request.messages[0]["content"].splitlines()[-1]))
        return SimpleNamespace(parsed={"about_the_assistant": True})

    services.ChatRequest, services.model_service.chat = SimpleNamespace, SimpleNamespace(submit_sync=submit_sync)
    monkeypatch.setattr("otel_novaberg.novaberg.model._LOOK_SECONDS", 0)
    looks = iter([["a turn"], ["a turn"]])
    host.modules["config"].redis_client.keys = lambda pattern: next(looks, None) or host.busy.clear()
    host.busy.add("a turn")
    log = open_log("novaberg", model=NovaModel())

    with log.turn(pair=ADA):
        assert log.asks_about_self("Waren deine Richter streng?")
    assert log.asks_about_self("Waren deine Richter streng?")

    shape = '{"about_the_assistant": boolean}'
    assert calls == [(True, True, shape), (True, False, shape)]
