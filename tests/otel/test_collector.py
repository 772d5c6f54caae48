"""The Collector's table and our view on it, and the files in exporters/. No Collector runs here."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import yaml

from benchmarks.language.__main__ import is_masked, with_secret
from otel_novaberg import Art, connect
from otel_novaberg.demo import Companion, play_history
from otel_novaberg.model.attributes import OWN_SCOPE
from otel_novaberg.model.record import Evidence, Kind, Outcome, Side, Unchosen
from otel_novaberg.store.statements import resource_folder
from otel_novaberg.support.masking import masked
from tests.otel.support import PAIR, RECORD, attributes_of, collect, collector_row
from tests.support.calls import call

EXPORTERS = resource_folder("exporters")


def labelled(name):
    path = Path(__file__).parents[2] / "benchmarks" / "language" / "sets" / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


def numbered(spans, **columns):
    return [collector_row(span, SpanId=f"{number:016x}", **columns) for number, span in enumerate(spans, 1)]


def as_collected(span):
    return collector_row(
        attributes_of(span),
        start_ns=span.start_time_unix_nano,
        Duration=span.end_time_unix_nano - span.start_time_unix_nano,
        TraceId=span.trace_id.hex(),
        SpanId=span.span_id.hex(),
        ParentSpanId=span.parent_span_id.hex(),
        StatusCode=("Unset", "Ok", "Error")[span.status.code],
        StatusMessage=span.status.message,
        ScopeName=OWN_SCOPE,
    )


def test_through_a_collector_and_delivered_twice_a_history_is_the_same(sink, engine, open_log, sql, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    with engine.empty_store() as direct:
        with connect(direct, "novaberg") as sender:
            play_history(Companion(sender), turns=4)
            choice = {"ort": 'Köln "内部" \\', "version": "1.10", "n": 7, "sure": False, "tags": ["a/b", "c"]}
            sender.decision("router", choice, offered={"ort": ["x"]}, confidence=0.25, turn_id="t", pair=PAIR)
            with sender.turn("calls", PAIR):
                call(sender, "refund", about=["B22", '["Köln"]', 7])
                call(sender, "gpt-4o", kind="model", tokens=9, provider="openai", cached_tokens=0, cache_write_tokens=4)
            assert sender.flush(60)
        monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
        log = open_log("novaberg")
        for _ in range(2):
            collect(log, map(as_collected, sink.spans))

        query = "SELECT * FROM spans ORDER BY time, span_id"
        assert len(sink.spans) > 40
        for collected, sent in zip(sql(query), sql(query, direct), strict=True):
            assert collected == sent
        assert sql("SELECT * FROM coverage ORDER BY ALL") == sql("SELECT * FROM coverage ORDER BY ALL", direct) != []


def test_a_bad_span_becomes_a_loss_and_a_foreign_one_nothing(log, sql):
    rows = [
        collector_row(RECORD | {"error.type": "TimeoutError"}, StatusCode="Error", StatusMessage="may quote a user"),
        collector_row({"http.route": "/"}),
        collector_row(RECORD, TraceId=""),
        collector_row(RECORD | {"novaberg.art": "swich"}),
        collector_row({"novaberg.node": "a", "novaberg.pair.user_id": "ada"}),
        collector_row(RECORD | {"novaberg.kind": "desicion"}),
        collector_row(RECORD | {"novaberg.unchosen.tone": "lazy"}),
        collector_row(RECORD | {"novaberg.evidence": "hearsay"}),
        collector_row(RECORD, Timestamp="1970-01-01 00:00:00"),
    ]

    collect(log, rows)

    assert sql("SELECT art, outcome, reason FROM records") == [
        {"art": "switch", "outcome": "failed", "reason": "TimeoutError"}
    ]
    assert sql("SELECT user_id, sum(records) AS n FROM losses GROUP BY ALL ORDER BY n") == [
        {"user_id": "", "n": 1},
        {"user_id": "ada", "n": 6},
    ]
    assert sql("SELECT 1 FROM otel_traces") == []


def test_the_view_knows_each_word_of_the_model(log, sql):
    words = {
        "art": Art,
        "kind": Kind,
        "outcome": Outcome,
        "side": Side,
        "unchosen.tone": Unchosen,
        "evidence": Evidence,
    }
    spans = [RECORD | {f"novaberg.{name}": word} for name, kind in words.items() for word in kind]

    collect(log, numbered(spans))

    assert sql("SELECT count() AS n, sum(lost) AS lost FROM spans") == [{"n": len(spans), "lost": 0}]


def test_the_view_masks_each_secret_that_the_library_does_and_few_ordinary_texts(log, sql):
    secrets = [with_secret(item) for item in labelled("secrets") if is_masked(item)]
    ordinary = [item["text"] for item in labelled("ordinary_reasons") if masked(item["text"]) == item["text"]]

    collect(log, numbered(RECORD | {"novaberg.reason": text} for text in [*ordinary, *dict(secrets)]))

    stored = [row["reason"] for row in sql("SELECT reason FROM spans ORDER BY span_id")]
    told = zip(stored[len(ordinary) :], secrets, strict=True)
    assert [text for text, (_, pieces) in told if any(piece in text for piece in pieces)] == []
    # The view also takes a placeholder after a secret's name for a secret.
    assert len(changed := set(stored[: len(ordinary)]) - set(ordinary)) < 0.03 * len(ordinary), changed


def test_another_senders_span_keeps_its_ids_and_no_secret_chat_text_or_error_text(log, sql):
    key = "sk-" + "private1" * 4
    fields = dict.fromkeys(("reason", "source", "about", "choice.how", "offered.how", "label.run"), f"tried {key}")
    fields |= {"choice.api_key": "private", "choice.token": 57, "choice.has_password": True, "turn_id": "token=7"}
    fields["content"] = {"password": 'a "private" one', "order": "B22"}
    said = {"error.type": "no mail to private.Person", "gen_ai.input.messages": "private", "input.value": "private"}
    elsewhere = {"SpanName": "private", "StatusMessage": "private", "ResourceAttributes": {"host.name": "private"}}
    elsewhere |= {"Events.Timestamp": [0], "Events.Name": ["exception"], "Events.Attributes": [{"message": "private"}]}
    secretive = RECORD | said | {f"novaberg.{name}": value for name, value in fields.items()}

    collect(log, numbered([secretive, RECORD | {"error.type": "java.io.IOException"}], StatusCode="Error", **elsewhere))

    assert "private" not in str(sql("SELECT * FROM raw_spans"))
    first, second = sql("SELECT turn_id, choice, content, error_type FROM spans ORDER BY span_id")
    assert (first["turn_id"], json.loads(first["content"])) == ("token=7", {"password": "[masked]", "order": "B22"})
    assert first["choice"] == {
        "verdict": "warnung",
        "how": "tried [masked]",
        "api_key": "[masked]",
        "token": "57",
        "has_password": "true",
    }
    assert second["error_type"] == "IOException"


def test_the_files_fit_together():
    compose = yaml.safe_load((EXPORTERS / "compose.yaml").read_text())["services"]
    collector_text = (EXPORTERS / "collector.yaml").read_text()
    collector = yaml.safe_load(collector_text)
    exporter = collector["exporters"]["clickhouse"]
    mounts = [volume.split(":") for service in compose.values() for volume in service["volumes"]]
    reader = ElementTree.parse(EXPORTERS / "clickhouse-reader.xml")

    assert [source for source, *_ in mounts if source[0] == "." and not (EXPORTERS / source).exists()] == []
    assert all(port.startswith("127.0.0.1:") for service in compose.values() for port in service.get("ports", ()))
    assert set(re.findall(r"\$\{env:(\w+)", collector_text)) == set(compose["collector"]["environment"])
    assert set(collector["service"]["extensions"]) == set(collector["extensions"])
    assert ["queue", collector["extensions"][exporter["sending_queue"]["storage"]]["directory"]] in mounts
    assert exporter["username"] == compose["clickhouse"]["environment"]["CLICKHOUSE_USER"]
    assert reader.find("users/reader/password").get("from_env") in compose["clickhouse"]["environment"]
    assert reader.findtext(f"profiles/{reader.findtext('users/reader/profile')}/readonly") == "1"
