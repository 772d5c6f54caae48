import pytest

from otel_novaberg import UsageError
from tests.reflection.support import ADA, BOB, EVEN, TOML, record, repeated


@pytest.fixture
def objected(log):
    record(log, repeated(EVEN, 30))
    record(log, EVEN[:3], objection="Ibuprofen dosage.")
    record(log, EVEN[:3], objection="Tenancy law.")
    assert log.flush(60)


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "health").mkdir()
    (tmp_path / "health" / "Ibuprofen.md").write_text("The dosage for adults – see the leaflet.", encoding="utf-16")
    (tmp_path / "physics.txt").write_text("Ohm's law relates current to voltage.")
    (tmp_path / "tenancy law.md").write_text("\n")
    return tmp_path


pytestmark = pytest.mark.usefixtures("objected")


def test_what_the_notes_cover_is_filtered_and_the_rest_waits(open_log, notes, cli):
    log = open_log(TOML, knowledge=notes)

    gated = log.reflect(ADA).topics

    [waiting] = log.topics(ADA)
    assert {topic.subject: topic.known_from for topic in gated} == {
        "Ibuprofen dosage": "health/Ibuprofen.md",
        "Tenancy law": None,
    }
    assert (waiting.subject, waiting.quelle, waiting.salience) == ("Tenancy law", "selbstreflexion", 0.5)
    assert len(waiting.evidence) == 3
    assert cli("topics", "--json").json["filtered_share"] == 0.5
    assert "Filtered as known: 50% (1 of 2 topics)." in cli("topics").out


def test_a_topic_waits_across_restarts_until_it_is_acknowledged(log, open_log):
    first, second = log.reflect(ADA).topics
    log.close()
    restarted = open_log(TOML)
    assert {topic.id for topic in restarted.topics(ADA)} == {first.id, second.id}

    with pytest.raises(UsageError, match="no topic"):
        restarted.acknowledge(first.id, BOB)
    restarted.acknowledge(first)
    restarted.acknowledge(first.id, ADA)

    assert restarted.reflect(ADA).topics == restarted.topics(BOB) == []
    assert restarted.topics(ADA) == [second]


@pytest.mark.expects_fault("The knowledge source failed")
def test_a_topic_stays_at_the_gate_while_the_source_fails(open_log):
    def broken(topic):
        raise ConnectionError("no database")

    log = open_log(TOML, knowledge=broken)

    assert "gate_failed" in {note.kind for note in log.reflect(ADA).notes}
    assert log.topics(ADA) == []

    mended = open_log(TOML, knowledge=lambda topic: "Ibuprofen" in topic.subject and "row 7")
    mended.reflect(ADA)
    assert [topic.subject for topic in mended.topics(ADA)] == ["Tenancy law"]


def test_a_note_that_is_not_unicode_is_read_with_the_flag(cli, notes, caplog):
    (notes / "tenancy law.md").write_text("Kündigung", encoding="cp1252")

    cli("reflect", "--notes", notes, "--encoding", "cp1252")

    assert cli("topics", "--json").json["filtered_share"] == 1
    assert "passed over" not in caplog.text


def test_without_a_source_the_share_is_a_gap_until_one_judges(cli, notes):
    cli("reflect")
    assert [cli("topics", "--json").json[key] for key in ("proposed", "filtered_share")] == [2, None]

    cli("reflect", "--notes", notes)
    [waiting] = cli("topics", "--json").json["topics"]

    assert cli("topics", "--acknowledge", waiting["id"], "--json").json["topics"] == []
    assert "known from health/Ibuprofen.md" in " ".join(cli("topics", "--all").out.split())
    assert cli("reflect", "--notes", notes / "missing").code == 2
