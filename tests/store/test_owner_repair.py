"""The repair of guessed owners on a server, whose ClickHouse may be too old to open a release's folder."""

from pathlib import Path

from otel_novaberg.store.owner_repair import repair_owners

EXPORT = Path(__file__).parents[1] / "fixtures" / "0.2.0" / "export.jsonl.gz"


def test_a_call_under_another_users_agent_becomes_nobodys_and_a_right_one_stays(cli, log, sql):
    def users():
        return {row["tool"]: row["user_id"] for row in sql("SELECT tool, user_id FROM tool_calls")}

    assert cli("import", EXPORT).code == 0
    before = users()

    repair_owners(log.runtime.store.connection)

    assert before["cancel_prescription"]
    assert users() == before | {"cancel_prescription": ""}
