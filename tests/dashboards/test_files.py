"""The committed files: fresh, valid, and wired to each other."""

import json
import os
import re
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import get_type_hints

import jsonschema
import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard
from pydantic import TypeAdapter

from tests.dashboards.grafana import ALERTS, DASHBOARDS, FOLDER, panels_of
from tools.dashboards.files import generated

pytestmark = pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
each_dashboard = pytest.mark.parametrize("name", DASHBOARDS)


def test_the_files_are_what_the_generator_writes():
    committed = {path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in FOLDER.rglob("*.json")}

    stale = {name for name, _ in committed.items() ^ generated().items()}

    assert not stale, "run `make dashboards`"


def check_against_models(document):
    """The SDK's models are generated from Grafana's schema. Reading drops unknown keys, but checks no types."""
    register_default_plugins()
    parsed = Dashboard.from_json(document)
    for link in parsed.links:
        link.placement = None  # optional in the schema, but the SDK fills it in
    assert json.loads(json.dumps(parsed, cls=JSONEncoder)) == document
    check_types(parsed)


def check_types(value):
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            check_types(member)
    elif hasattr(value, "to_json"):
        for name, kind in get_type_hints(type(value)).items():
            if (member := getattr(value, name)) is not None:
                adapter_for(kind).validate_python(member)
                check_types(member)


@cache
def adapter_for(kind):
    return TypeAdapter(kind, config={"arbitrary_types_allowed": True})


@each_dashboard
def test_a_dashboard_fits_the_models_of_grafanas_schema(name):
    check_against_models(DASHBOARDS[name])


@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"graphMode": "none"', '"graphMode": "nothing"'), ('"graphMode"', '"graphmode"'), ('"h": 4', '"h": "low"')],
)
def test_a_mistake_does_not_fit_them(right, wrong):
    with pytest.raises((AssertionError, ValueError)):
        check_against_models(json.loads(json.dumps(DASHBOARDS["overview"]).replace(right, wrong)))


def as_meant(node):
    """These files spell "any value" as an object with any keys, and "either" as "exactly one"."""
    if (node.get("type"), node.get("additionalProperties")) == ("object", {}):
        return {}
    return {"anyOf" if key == "oneOf" else key: value for key, value in node.items()}


def check_against_schema(value, file, definition):
    if not (folder := os.environ.get("GRAFANA_SCHEMAS")):
        pytest.skip("GRAFANA_SCHEMAS does not name the folder jsonschema/ of grafana-foundation-sdk's repository")
    schema = json.loads((Path(folder) / f"{file}.jsonschema.json").read_text("utf-8"), object_hook=as_meant)
    jsonschema.Draft7Validator(schema | {"$ref": f"#/definitions/{definition}"}).validate(value)


def test_the_files_fit_grafanas_published_json_schemas():
    for name, dashboard in DASHBOARDS.items():
        check_against_schema(dashboard, "dashboard", "Dashboard")
        for panel in panels_of(name).values():
            file = panel["type"].replace("-", "")
            if "options" in panel:
                check_against_schema(panel["options"], file, "Options")
            if "custom" in panel["fieldConfig"]["defaults"]:
                check_against_schema(panel["fieldConfig"]["defaults"]["custom"], file, "FieldConfig")
    for rule in ALERTS.values():
        for query in rule["data"]:
            check_against_schema(query, "alerting", "Query")
        check_against_schema(rule["data"][1]["model"], "expr", "TypeThreshold")


@each_dashboard
def test_panels_lie_side_by_side_on_the_grid(name):
    places = [panel["gridPos"] for panel in DASHBOARDS[name]["panels"]]
    cells = [{(p["x"] + x, p["y"] + y) for x in range(p["w"]) for y in range(p["h"])} for p in places]

    assert max(place["x"] + place["w"] for place in places) == 24
    assert not any(one & other for one, other in combinations(cells, 2))


def test_each_link_leads_to_a_dashboard_that_has_its_variable():
    variables = {d["uid"]: {found["name"] for found in d["templating"]["list"]} for d in DASHBOARDS.values()}

    links = set(re.findall(r'"/d/([\w-]+)\?[^"]*var-(\w+)=', json.dumps(DASHBOARDS)))

    assert links == {("novaberg-turn", "turn"), ("novaberg-repertoire", "dimension")}
    assert all({"ds", "pair", variable} <= variables[uid] for uid, variable in links)


def test_the_compose_file_mounts_what_the_provisioning_names():
    exporters = FOLDER.parent / "exporters"
    services = yaml.safe_load((exporters / "compose.yaml").read_text("utf-8"))["services"]
    [provider] = yaml.safe_load((FOLDER / "provisioning/dashboards/novaberg.yaml").read_text("utf-8"))["providers"]
    [source] = yaml.safe_load((FOLDER / "provisioning/datasources/novaberg.yaml").read_text("utf-8"))["datasources"]

    volumes = (volume.split(":") for volume in services["grafana"]["volumes"])
    mounted = {inside: (exporters / outside).resolve() for outside, inside, *_ in volumes}

    assert mounted[provider["options"]["path"]] == FOLDER / "json"
    assert mounted["/etc/grafana/provisioning"] == FOLDER / "provisioning"
    assert services[source["jsonData"]["host"]]["environment"]["CLICKHOUSE_DB"] == source["jsonData"]["defaultDatabase"]
    assert source["secureJsonData"]["password"].removeprefix("$") in services["grafana"]["environment"]
    assert {rule["data"][0]["datasourceUid"] for rule in ALERTS.values()} == {source["uid"]}
