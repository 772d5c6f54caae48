"""The generated files, by their path inside `dashboards/`."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from tools.dashboards import alerts, audit, intentions, overview, repertoire, turn, users

FOLDER = Path(__file__).parents[2] / "dashboards"


def generated() -> dict[str, str]:
    documents = {
        "json/users.json": users.build(),
        "json/audit.json": audit.build(),
        "json/overview.json": overview.build(),
        "json/repertoire.json": repertoire.build(),
        "json/turn.json": turn.build(),
        "json/intentions.json": intentions.build(),
        "provisioning/alerting/novaberg.json": alerts.build(),
    }
    return {
        name: json.dumps(document, cls=JSONEncoder, indent=2, ensure_ascii=False, sort_keys=True) + "\n"
        for name, document in documents.items()
    }
