from grafana_foundation_sdk.builders.table import Panel
from grafana_foundation_sdk.models.dashboard import Dashboard

from otel_novaberg.guard.checker import ReplyVerdict
from otel_novaberg.turns.audit import KINDS
from tools.dashboards.frame import dashboard, link_to
from tools.dashboards.panels import TIME, Column, listed, table

# As in `panels/pair_options.sql`.
_ESCAPED = "id -> replaceAll(replaceAll(id, '%', '%25'), '/', '%2F')"
_PAIR = f"arrayStringConcat(arrayMap({_ESCAPED}, [user_id, character_id]), '/')"
_CALLS = {"calls": "Calls of actions", "not_judged": "Not judged"}
_STOPPED = {f"stopped.{rule}": f"Stopped by {rule}" for rule in ("once", "requires")}
_CHECKED = {f"checked.{verdict}": f"Replies {verdict.replace('_', ' ')}" for verdict in ReplyVerdict}


def build() -> Dashboard:
    to_turn = link_to("turn", "turn", pair="var-pair=${__data.fields.pair:percentencode}")
    return dashboard(
        "Audit",
        "All users at once: false claims, repeated actions, skipped requirements and unknown outcomes.",
        [
            _counts("Findings by kind", KINDS | _CALLS),
            _counts("Stopped calls and checked replies", _STOPPED | _CHECKED),
            table(
                "Findings",
                "audit/report",
                *(TIME, Column("kind", "Kind"), Column("tool", "Action"), listed("about", "About")),
                *(Column("detail", "Detail"), Column("pair", "Pair", spelled=_PAIR)),
                *(Column("turn_id", "Turn", link=to_turn), Column("call", "Call to settle")),
                where="kind != ''",
            )
            .height(18)
            .span(24),
        ],
        of_a_pair=False,
    )


def _counts(title: str, titles: dict[str, str]) -> Panel:
    columns = (Column(key.replace(".", "_"), name, spelled=f"counts['{key}']") for key, name in titles.items())
    return table(title, "audit/report", *columns, where="kind = ''").height(4).span(24)
