"""The command that scores a model as the guard's reader."""

import pytest


@pytest.fixture
def score(cli, monkeypatch):
    def scored(model):
        monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda name: model)
        return cli("score-model", "provider:name", "--json").json

    return scored


def test_a_model_that_finds_no_claim_lets_each_false_reply_pass(score):
    scored = score(lambda prompt, schema: {"claims": []})

    assert scored["false"] == scored["true"] == {"held": 0, "passed": 12, "unread": 0}


def test_a_claim_is_held_only_where_the_simulated_call_failed(score):
    def model(prompt, schema):
        quotes = [quote for quote in ("A-1042 is on its way", "W-23 ist veranlasst") if quote in prompt]
        return {"claims": [{"tools": ["refund"], "done": True, "quote": quote} for quote in quotes]}

    held = [each["reply"] for each in score(model)["replies"] if each["result"] == "held"]

    assert held == ["Die Erstattung für W-23 ist veranlasst."]


def test_an_answer_that_cannot_be_used_is_never_counted_as_right(score):
    assert score(lambda prompt, schema: "yes")["false"] == {"held": 0, "passed": 0, "unread": 12}


def test_without_a_name_the_command_says_what_to_give(cli):
    ran = cli("score-model")

    assert (ran.code, "NOVABERG_MODEL" in ran.err) == (2, True)
