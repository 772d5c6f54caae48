"""The Collector's table and our view on it, and the files in exporters/. No Collector runs here."""

import json
import re
from xml.etree import ElementTree

import yaml

from otel_novaberg import connect
from otel_novaberg.demo import Companion, play_history
from otel_novaberg.model.resources import resource_folder
from tests.otel.support import NOW_NS, PAIR, RECORD, TRACE_ID, attributes_of

EXPORTERS = resource_folder("exporters")


def collector_row(attributes, *, start_ns=NOW_NS, **columns):
    """All 22 columns that the ClickHouse exporter inserts. It spells each attribute as text."""
    texts = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for key, value in attributes.items()
    }
    nested = ["Events.Timestamp", "Events.Name", "Events.Attributes"]
    nested += ["Links.TraceId", "Links.SpanId", "Links.TraceState", "Links.Attributes"]
    return {
        **dict.fromkeys(["ParentSpanId", "TraceState", "SpanName", "ScopeName", "ScopeVersion", "StatusMessage"], ""),
        **{name: [] for name in nested},
        "Timestamp": f"{start_ns // 10**9}.{start_ns % 10**9:09}",
        "Duration": 0,
        "SpanKind": "Internal",
        "TraceId": TRACE_ID,
        "SpanId": "ab" * 8,
        "ServiceName": "shop",
        "StatusCode": "Unset",
        "ResourceAttributes": {},
        "SpanAttributes": texts,
    } | columns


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
    )


def collect(log, rows):
    log.runtime.store.insert("otel_traces", "\n".join(map(json.dumps, rows)).encode())


def test_through_a_collector_and_delivered_twice_a_history_is_the_same(sink, engine, open_log, sql, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    with engine.empty_store() as direct:
        with connect(direct, "novaberg") as sender:
            play_history(Companion(sender), turns=4)
            choice = {"ort": 'Köln "内部" \\', "version": "1.10", "n": 7, "sure": False, "tags": ["a/b", "c"]}
            sender.decision("router", choice, offered={"ort": ["x"]}, confidence=0.25, turn_id="t", pair=PAIR)
            assert sender.flush(60)
        monkeypatch.setenv("OTEL_TRACES_EXPORTER", "none")
        log = open_log("novaberg")
        for _ in range(2):
            collect(log, map(as_collected, sink.spans))

        query = "SELECT * FROM spans ORDER BY time, span_id"
        assert len(sink.spans) > 40
        assert sql(query) == sql(query, direct)
        assert sql("SELECT * FROM coverage ORDER BY ALL") == sql("SELECT * FROM coverage ORDER BY ALL", direct) != []


def test_a_bad_span_becomes_a_loss_and_a_foreign_one_nothing(log, sql):
    rows = [
        collector_row(RECORD, StatusCode="Error", StatusMessage="timeout"),
        collector_row({"http.route": "/"}),
        collector_row(RECORD, TraceId=""),
        collector_row(RECORD | {"novaberg.art": "swich"}),
        collector_row({"novaberg.node": "a", "novaberg.pair.user_id": "ada"}),
        collector_row(RECORD, Timestamp="1970-01-01 00:00:00"),
    ]

    collect(log, rows)

    assert sql("SELECT art, outcome, reason FROM records") == [
        {"art": "switch", "outcome": "failed", "reason": "timeout"}
    ]
    assert sql("SELECT user_id, sum(records) AS n FROM losses GROUP BY ALL ORDER BY n") == [
        {"user_id": "", "n": 1},
        {"user_id": "ada", "n": 3},
    ]
    assert sql("SELECT 1 FROM otel_traces") == []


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
