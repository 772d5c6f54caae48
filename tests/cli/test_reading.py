import pytest

from otel_novaberg.cli.main import main
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from tests.recording.graphs import says, tool_agent


@pytest.fixture
def two_pairs(log):
    for user, tone in (("ada", "kreativ"), ("bob", "direkt")):
        with log.turn("same-id", (user, "nova")):
            log.decision("perzeption", {"tone": tone}, reason=f"[bold]{user}[/] \x1b[2J")


def test_each_pair_sees_its_own_rows_as_plain_text(two_pairs, cli):
    ada = ("--user", "ada", "--character", "nova")

    turn = cli("turn", "same-id", *ada).out

    assert "tone=kreativ" in turn
    assert "[bold]ada[/] \\x1b[2J" in turn
    assert "bob" not in turn
    assert "missing: ei_calc, router" in turn
    assert "1 of 1 turns" in cli("turns", *ada).out
    assert "11% of the nodes expected on the path have a row, and 9% of all 11" in cli("coverage", *ada).out
    assert "empathisch, sachlich, direkt" in cli("dominance", *ada).out
    assert "█" in cli("dominance", "--dimension", "tone", *ada).out


def test_a_wrong_call_exits_with_2_and_says_what_to_change(two_pairs, cli):
    for arguments, message in [
        (["coverage"], "2 pairs (ada/nova, bob/nova)"),
        (["turn", "same-id"], "Name the pair"),
        (["turns", "--user", "ada"], "both ids or neither"),
        (["dominance", "--dimension", "ton", "--user", "ada", "--character", "nova"], "Did you mean 'tone'"),
        (["turns", "--profile", "novabreg"], "Did you mean 'novaberg'"),
        (["dominance", "--window", "0"], "window"),
    ]:
        ran = cli(*arguments)

        assert (ran.code, ran.out) == (2, "")
        assert message in ran.err


def test_an_empty_store_keeps_its_keys_and_says_how_to_get_data(cli):
    coverage = cli("coverage", "--json").json

    assert (coverage["turns"], coverage["coverage"], coverage["nodes"]) == (0, None, [])
    assert cli("dominance", "--json").json == cli("turns", "--json").json == []
    assert cli("retention", "--json").json["before"] == {}
    assert "otel-novaberg demo" in cli("turns").err
    assert cli("turn", "absent").code == 1


def test_a_mistyped_store_is_not_created(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["turns", "--store", str(tmp_path / "typo")])

    assert "There is no store" in capsys.readouterr().err
    assert not (tmp_path / "typo").exists()


def test_sql_reads_and_never_writes(two_pairs, cli, tmp_path):
    writes = [
        "DROP TABLE raw_spans",
        "/* x */ truncate table raw_spans",
        "ALTER TABLE raw_spans DELETE WHERE 1",
        "INSERT INTO raw_spans SELECT * FROM raw_spans",
        "SELECT 1; DROP VIEW records",
        f"SELECT 1 INTO OUTFILE '{tmp_path / 'out'}'",
        "SELECT 1 SETTINGS readonly = 0",
    ]

    assert all(cli("sql", statement).code for statement in writes)
    assert not (tmp_path / "out").exists()
    assert cli("sql", "select user_id from records order by 1;", "--json").json == [
        {"user_id": u} for u in ("ada", "bob")
    ]
    assert "DROP" in cli("sql", "SELECT 'DROP TABLE' AS word FORMAT CSV").out
    assert "nonsense" in cli("sql", "SELECT nonsense").err


def test_a_tool_that_failed_shows_even_if_its_node_went_on(open_log, cli):
    log = open_log()
    log.instrument(tool_agent().compile(), pair=("ada", "desk"), turn_id=lambda _: "t-1").invoke(says("calendar"))
    records = cli("turn", "t-1", "--json").json["records"]
    shared = {"user_id": "ada", "character_id": "desk", "since": EPOCH, "until": END_OF_TIME, "limit": 9}

    def panel(name, **more):
        return log.runtime.store.query(f"panels/{name}", **shared, **more)

    assert [record["step"] for record in records if record["outcome"] == "failed"] == ["calendar"]
    assert panel("nodes")[0]["failures"] == len(panel("failures")) == 1
    assert [turn["failed"] for turn in panel("turns", path="", troubled=True, offset=0)] == [["calendar"]]
