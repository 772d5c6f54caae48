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

from tests.dashboards.grafana import ALERTS, DASHBOARDS, FOLDER
from tests.support.tools import unavailable
from tools.dashboards.files import generated

pytestmark = pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
each_dashboard = pytest.mark.parametrize("name", DASHBOARDS)
each_mistake = pytest.mark.parametrize(
    ("right", "wrong"),
    [('"graphMode": "none"', '"graphMode": "nothing"'), ('"graphMode"', '"graphmode"'), ('"h": 4', '"h": "low"')],
)
SCHEMAS = Path(os.environ.get("GRAFANA_SCHEMAS") or Path(__file__).parents[2] / ".venv" / "grafana")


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


@each_mistake
def test_a_mistake_does_not_fit_them(right, wrong):
    with pytest.raises((AssertionError, ValueError)):
        check_against_models(json.loads(json.dumps(DASHBOARDS["overview"]).replace(right, wrong)))


@cache
def validator_for(file, definition):
    if not (path := SCHEMAS / f"{file}.json").is_file():
        unavailable(f"There is no {path}. `make test` writes Grafana's schemas there, and needs npm for it")
    schema = json.loads(path.read_text("utf-8"))
    schema["definitions"]["Dataquery"] = {"type": "object"}  # each data source has fields of its own in a query
    return jsonschema.Draft7Validator(schema | {"$ref": f"#/definitions/{definition}"})


def check_against_schemas(dashboard):
    validator_for("dashboard", "Dashboard").validate(dashboard)
    for panel in (panel for panel in dashboard["panels"] if panel["type"] != "row"):
        file = panel["type"].replace("-", "")
        if "options" in panel:
            validator_for(file, "Options").validate(panel["options"])
        if "custom" in panel["fieldConfig"]["defaults"]:
            validator_for(file, "FieldConfig").validate(panel["fieldConfig"]["defaults"]["custom"])


@each_dashboard
def test_a_dashboard_fits_grafanas_published_schemas(name):
    check_against_schemas(DASHBOARDS[name])


@each_mistake
def test_a_mistake_does_not_fit_those(right, wrong):
    with pytest.raises(jsonschema.ValidationError):
        check_against_schemas(json.loads(json.dumps(DASHBOARDS["overview"]).replace(right, wrong)))


@pytest.mark.parametrize("uid", ALERTS)
def test_an_alert_fits_grafanas_published_schemas(uid):
    queries = ALERTS[uid]["data"]

    for query in queries:
        validator_for("alerting", "Query").validate(query)
    validator_for("expr", "TypeThreshold").validate(queries[1]["model"])
    assert not validator_for("expr", "TypeThreshold").is_valid(queries[0]["model"])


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
