"""A topic that Nova's library lacks enters the host's queue."""

import pytest

from otel_novaberg import PipelineLog, UsageError
from otel_novaberg.novaberg import install, known_to_nova
from tests.novaberg.conftest import installed
from tests.reflection.support import scripted_grouping
from tests.steering.conftest import ADA

QUEUE = "memory.repositories.shadow_auftrag_repository"


@pytest.fixture
def log(open_log, monkeypatch):
    monkeypatch.setattr(PipelineLog, "learn", lambda *_: None)  # this model only groups objections
    return open_log(
        "novaberg",
        model=scripted_grouping("Mietrecht", "Ibuprofen"),
        knowledge=known_to_nova,
        reflection={"min_turns": 6},
    )


@pytest.fixture
def topics(log, host):
    """Two topics. Nova knows about one; the other is only in the library that she keeps for another user."""
    host.library = {(ADA, "Mietrecht"): "mietrecht.md", (("bo", "nova"), "Ibuprofen"): "ibuprofen.md"}
    for objection in ("Die Aussage zum Mietrecht ist falsch.", "Die Aussage zu Ibuprofen ist falsch.") * 3:
        host.turn(log, "Was meinst du?", objection=objection)
    return log.reflect(ADA).topics


def test_a_topic_that_nova_does_not_know_is_queued_once_with_its_source_and_salience(log, host, topics):
    [waiting] = log.topics(ADA)

    with installed(log, topics_as="recherche"):
        host.turn(log, "Hallo")
        host.turn(log, "Hallo")

    assert {topic.subject: topic.known_from for topic in topics} == {"Mietrecht": "mietrecht.md", "Ibuprofen": None}
    [order] = host.queue
    assert (order.user_id, order.character_id, order.aufgabe, order.thema) == (*ADA, "recherche", "Ibuprofen")
    assert (order.quelle, order.salienz) == ("selbstreflexion", waiting.salience)
    assert log.topics(ADA) == []


@pytest.mark.usefixtures("topics")
def test_a_topic_waits_while_the_host_takes_none(log, host):
    for topics_as, is_on, barred in ((None, True, ()), ("recherche", False, ()), ("recherche", True, {"recherche"})):
        vars(host.modules["config"]).update(PIXIE_AKTIV=is_on, MESSREIHE_OHNE_AUFTRAGSARTEN=barred)
        with installed(log, topics_as=topics_as):
            host.turn(log, "Hallo")

    assert host.queue == []
    assert len(log.topics(ADA)) == 1


@pytest.mark.usefixtures("topics")
@pytest.mark.expects_fault("The delivery of topics failed")
def test_a_topic_outlasts_a_failure_of_the_queue(log, host, monkeypatch):
    with monkeypatch.context() as patch, installed(log, topics_as="recherche"):
        patch.setattr(host.modules[QUEUE].ShadowAuftragRepository, "einreihen", lambda *_: 1 / 0)
        host.turn(log, "Hallo")
    assert host.queue == []

    with installed(log, topics_as="recherche"):
        host.turn(log, "Hallo")

    assert [order.thema for order in host.queue] == ["Ibuprofen"]


def test_a_queue_without_a_field_for_the_source_is_refused_with_what_to_add(log, host):
    host.modules[QUEUE].ShadowAuftrag = lambda user_id, thema: None

    with pytest.raises(UsageError, match="Add `quelle` to the table shadow_auftrag"):
        install(log, topics_as="recherche")
    install(log)()
