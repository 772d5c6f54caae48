"""The blocks of docs/operating.md that are not Python. No container runs here."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from otel_novaberg import connect
from otel_novaberg.model.settings import Settings
from tests.otel.support import PAIR

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(
    r"^```(yaml|sh)\n(.*?)^```$", (ROOT / "docs" / "operating.md").read_text(), re.DOTALL | re.MULTILINE
)
(_, FOR_A_HOST), (_, START) = BLOCKS  # a further block needs a test of its own
SHIPPED = ROOT / "exporters" / "compose.yaml"


def required_by(compose_text):
    return set(re.findall(r"\$\{(\w+):\?", compose_text))


def test_the_shell_block_prepares_the_store_and_a_sender(store, sink, sql, monkeypatch):
    """The test's store and endpoint take the place of the containers, and a function that of `docker`."""
    login, _, host = urlsplit(store).netloc.rpartition("@")
    replacements = {
        "=…": "=made-up",
        "http://writer:$WRITER_PASSWORD@127.0.0.1:8123/novaberg": (
            store if login else store.replace(host, f"writer:$WRITER_PASSWORD@{host}")
        ),
        "http://127.0.0.1:4318": sink.url,
    }
    script = START
    for shown, ours in replacements.items():
        assert shown in script
        script = script.replace(shown, ours)
    needed = " ".join(f"${{{name}:?}}" for name in required_by(SHIPPED.read_text()))
    functions = f'docker() {{ test -f "$3"; sh -c \': {needed}\'; }}\npython() {{ "{sys.executable}" "$@"; }}\n'
    monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")

    exported = subprocess.check_output(["bash", "-euc", f"{functions}{script}env"], cwd=ROOT, text=True)

    assert sql("SELECT name FROM profiles") == [{"name": "novaberg"}]
    for name, value in re.findall(r"^(OTEL_\w+)=(.*)", exported, re.MULTILINE):
        monkeypatch.setenv(name, value)
    with connect("none") as sender:
        sender.decision("reply", turn_id="t-1", pair=PAIR)
        assert sender.flush(60)
    assert (len(sink.spans), sink.headers["authorization"]) == (1, "Bearer made-up")
    assert {"127.0.0.1:8123:8123", "127.0.0.1:4318:4318"} <= set(re.findall(r"[\d.]+:\d+:\d+", SHIPPED.read_text()))


def test_the_compose_block_sets_our_settings_and_puts_the_store_on_a_volume(monkeypatch):
    compose = yaml.safe_load(FOR_A_HOST)
    server = compose["services"]["server"]
    for name, value in server["environment"].items():
        assert f"`{name}`" in (ROOT / "docs" / "reference.md").read_text()
        monkeypatch.setenv(name, value)
    [(volume, mount)] = (entry.split(":") for entry in server["volumes"])

    assert Path(Settings.load().store).is_relative_to(mount)
    assert (list(compose["volumes"]), server["ports"]) == ([volume], ["127.0.0.1:4318:4318"])


def test_compose_accepts_the_block_and_the_shipped_file_but_no_misspelled_key(tmp_path):
    """`config` checks a file against the Compose specification, and needs no daemon."""
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(program[0]) or subprocess.run([*program, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    (hosts_own := tmp_path / "compose.yaml").write_text("services: {server: {image: novaberg}}")
    variables = os.environ | dict.fromkeys(required_by(SHIPPED.read_text() + FOR_A_HOST), "made-up")

    def accepts(file, added="{}"):
        (override := tmp_path / "added.yaml").write_text(added)
        return subprocess.run([*program, "-f", file, "-f", override, "config", "-q"], env=variables).returncode == 0

    assert accepts(SHIPPED)
    assert accepts(hosts_own, FOR_A_HOST)
    assert not accepts(hosts_own, FOR_A_HOST.replace("ports:", "port:"))
