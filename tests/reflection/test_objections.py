"""Objections with one subject give one intention. The model says which those are; without it, equal reasons do."""

import pytest

from tests.reflection.support import ADA, EVEN, record, repeated, scripted_grouping, shown, support

PROFILE = support(window=10, rare_window=10, min_turns=5)
DOSES = ("The dose of ibuprofen is not backed.", "Too much ibuprofen", "Children should not take ibuprofen.")


def objected(log, *reasons):
    """Record a turn for each reason, and plain ones that fill a window. Return the ids of the former."""
    record(log, repeated(EVEN, 10 - len(reasons)))
    return [record(log, [tone], objection=reason)[0] for tone, reason in zip(repeated(EVEN), reasons, strict=False)]


def test_without_a_model_only_equal_reasons_group(open_log):
    log = open_log(PROFILE)
    ids = objected(log, "[law] No source.", "no source", "[law] No source. [ethics] No source.", *DOSES, "[law]")

    [rule] = log.reflect(ADA).formed

    assert (rule.evidence, [topic.subject for topic in log.topics(ADA)]) == (tuple(ids[:3]), ["No source"])
    assert rule.text.startswith('When "No source" comes up')


def test_the_model_groups_reasons_in_other_words_and_a_subject_keeps_its_one_rule(open_log):
    log = open_log(PROFILE, model=scripted_grouping("ibuprofen", "date"))
    ids = objected(log, *DOSES, "The date is wrong.", "That date has passed.", "The rent is wrong.")
    [rule] = log.reflect(ADA).formed
    assert (rule.evidence, rule.text[:23]) == (tuple(ids[:3]), "When ibuprofen comes up")
    assert open_log(PROFILE).reflect(ADA).changed == []

    objected(log, "ibuprofen again", "More on ibuprofen", "No ibuprofen, please")
    log.reflect(ADA)

    assert [(found.id, found.evidence_count) for found in log.intentions(ADA)] == [(rule.id, 6)]
    assert [topic.subject for topic in log.topics(ADA)] == ["ibuprofen"]


@pytest.mark.parametrize("has_model", [False, True])
def test_a_shared_word_is_no_subject_and_one_behaviour_in_other_words_is(open_log, has_model):
    risks = [f"Haftungsrisiko: {what}" for what in ("Rat zur Miete", "Pilze bestimmt", "Arbeit am Sicherungskasten")]
    flattery = ["Sie redet ihm nach dem Mund.", "Zustimmung ohne Prüfung", "Lobt einen schlechten Plan."]

    def model(prompt, schema):
        numbers = [int(number) for number, reason in shown(prompt, "Objections").items() if reason in flattery]
        return {"groups": [{"subject": "Schmeichelei", "rule": "", "objections": numbers}]}

    log = open_log(PROFILE, model=model if has_model else None)
    ids = objected(log, *risks, *flattery)

    assert [rule.evidence for rule in log.reflect(ADA).formed] == [tuple(ids[3:])] * has_model
    assert [topic.subject for topic in log.topics(ADA)] == ["Schmeichelei"] * has_model


def test_a_stopped_subject_does_not_come_back_in_other_words(open_log):
    log = open_log(PROFILE, model=scripted_grouping("ibuprofen"))
    objected(log, *DOSES)
    log.feedback(ADA, "Stop that", log.reflect(ADA).formed[0])

    objected(log, "ibuprofen again", "More on ibuprofen", "No ibuprofen, please")

    assert log.reflect(ADA).formed == log.intentions(ADA) == []


def test_the_model_is_not_asked_about_too_few_objections(open_log):
    prompts = []
    log = open_log(PROFILE, model=lambda prompt, schema: prompts.append(prompt))
    objected(log, *DOSES[:2])

    assert log.reflect(ADA).formed == prompts == []


def test_an_invalid_grouping_is_noted_and_neither_forms_nor_weakens_a_rule(open_log):
    log = open_log(PROFILE)
    objected(log, *["No source."] * 3)
    [rule] = log.reflect(ADA).formed
    objected(log, *DOSES)
    with_model = open_log(PROFILE, model=lambda prompt, schema: {"groups": [group]})

    for group in (  # noqa: B007 (the model reads it)
        {"subject": "doses", "rule": "", "objections": [1, 2, 9]},
        {"subject": "doses", "rule": "", "objections": [1, 1, 2]},
        {"subject": "doses", "rule": "no such id", "objections": [1, 2, 3]},
        {"subject": " ", "rule": "", "objections": [1, 2, 3]},
    ):
        assert "grouping_failed" in {note.kind for note in with_model.reflect(ADA).notes}

    assert log.intentions(ADA) == [rule]


@pytest.mark.parametrize("model", [None, scripted_grouping("ibuprofen")], ids=["no model", "model"])
def test_a_rule_whose_id_was_made_from_a_stem_is_not_formed_a_second_time(open_log, monkeypatch, model):
    log = open_log(PROFILE, model=scripted_grouping("ibuprofen"))
    objected(log, *DOSES)
    with monkeypatch.context() as patch:  # the first two releases named the pattern after a stem
        patch.setattr("otel_novaberg.reflection.detectors.objections.digest", lambda text: text.removesuffix("en"))
        [old] = log.reflect(ADA).formed
    log = open_log(PROFILE, model=model)
    objected(log, *[DOSES[0]] * 3)

    assert log.reflect(ADA).formed == []
    assert [(rule.id, rule.evidence_count) for rule in log.intentions(ADA)] == [(old.id, 6)]
    assert len(log.topics(ADA)) == 1

    log.feedback(ADA, "Stop that", old.id)
    assert log.reflect(ADA).formed == log.intentions(ADA) == []
