"""The public reads of the simulated history, as plain JSON values. Both the release and today's code run them."""

import dataclasses
import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import UTC, datetime

import httpx

from otel_novaberg import connect
from otel_novaberg.cli.main import main
from otel_novaberg.contracts import read_case
from tests.release.history import ADA, BOB, DESK, PROFILE, SPOOLED, TURNS, routing_step, time_of

VIEWS = {
    "records": "time, turn_id, user_id, character_id, node, art, side, outcome, choice, unchosen, reason, confidence, "
    "labels, content",
    "coverage": "time, turn_id, user_id, character_id, node, status, expected, recorded",
    "dominance": "user_id, character_id, dimension, turns, top_value, top_share, never_used, never_used_share",
    "retention": "art, kept, due",
    "losses": "time, until, user_id, character_id, cause, records",
}
# A busy machine must not turn an answer into `unavailable`.
SETTINGS = {"NOVABERG_TIMEZONE": "Europe/Berlin", "NOVABERG_LIMITS__SEARCH_SECONDS": "120"}
ANSWER_FIELDS = "status text rows matches turns total_rows counts never_used since until complete"

# Answers are compared by their place, so a question may be put as today's release wants it.
# A period has its year or counts turns. "Yesterday" would mean another day at each run.
QUESTIONS = [
    (ADA, "Was there an objection?", None),
    (ADA, "Gab es einen Einwand?", "vom 28.3.2025 bis 31.3.2025"),
    (ADA, "How often were you warm?", "last 20 turns"),
    (ADA, "Wie oft warst du warm?", "am 30.3.2025"),
    (ADA, {"where": [{"key": "tone", "value": "direct"}], "kind": "latest", "language": "de"}, "März 2025"),
    (ADA, {"where": [{"node": "escalate"}], "kind": "first"}, "March 2025"),
    (ADA, {"where": [{"key": "tool"}]}, "last 50 turns"),
    (ADA, {"where": [{"key": "tone", "side": "user"}], "language": "de"}, "letzte 40 Turns"),
    (ADA, "Welchen tone nutzt du nie?", "letzte 85 Turns"),
    (ADA, {"where": [{"key": "tone", "side": "user"}]}, "March 2025"),
    (ADA, "Warum hast du das gesagt?", None),
    (ADA, {"kind": "why", "turn_id": "ada-4"}, None),
    (ADA, "Did the word receipt come up?", "March 2025"),
    (ADA, {"where": [{"node": "reply", "status": "fallback"}]}, "last 85 turns"),
    (ADA, "archive", "last 10 turns"),
    (ADA, "Gab es einen Einwand?", "am 1.2.2025"),
    (ADA, "Was hast du geträumt?", None),
    (BOB, "Was there an objection?", "last 3 turns"),
    (SPOOLED, "How often were you warm?", "March 2025"),
]
COMMANDS = [
    "turns --limit 12 --user ada --character bot",
    "turn ada-4 --all",
    "turn ada-13",
    "turn cy-1",
    "coverage --user ada --character bot",
    "dominance --user ada --character bot",
    "dominance --dimension tone --window 10 --user ada --character bot",
    "search objection --zeitraum 21.3.2025 --user bob --character bot",
    "intentions --all --user ada --character bot",
    "topics --all --user ada --character bot",
    "case moved",
    "case corrected",
    "review",
    "review --report",
]
_OF_EVENTS = ("intentions", "topics", "case")
# What these print depends on the day or the machine, so only its keys are compared. The last ones change the store.
COMMANDS_FOR_KEYS = [
    "doctor",
    "retention",
    "intentions diagnose --user ada --character bot",
    "calibrate --windows 20,30 --resamples 100 --user ada --character bot",
    "reflect --user ada --character bot",
    "review waiting --accept --reviewer clerk",
    "erase --yes --user bob --character bot",
]


def command(store, *arguments):
    """Run a command in this process, and return what it printed."""
    printed, told = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with redirect_stdout(printed), redirect_stderr(told), suppress(SystemExit):
        main([*map(str, arguments), "--store", str(store)])
    assert printed.buffer.getvalue() or "Error" not in told.getvalue(), told.getvalue()
    return printed.buffer.getvalue().decode()


def command_json(store, *arguments):
    return json.loads(command(store, *arguments, "--json"))


def unpacked(fixtures, folder):
    """Return a copy of the archived store, with the unshipped spool in it."""
    with tarfile.open(fixtures / "store.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    shutil.copytree(fixtures / "spool", folder / "store" / "spool", dirs_exist_ok=True)
    return folder / "store"


def views(store):
    """Return each row of each stable view, as one line of text."""
    return {
        view: sorted(
            json.dumps(list(row.values()), ensure_ascii=False, sort_keys=True)
            for row in command_json(store, "sql", f"SELECT {columns} FROM {view}")
        )
        for view, columns in VIEWS.items()
    }


def commands(store):
    return {line: command_json(store, *line.split()) for line in COMMANDS}


def searches(store):
    with connect(store) as log, connect("none", PROFILE) as without_store:
        answers = {f"{pair[0]}: {text} ({period})": _asked(log, text, pair, period) for pair, text, period in QUESTIONS}
        return answers | {"without a store": _asked(without_store, "Was there an objection?", ADA, None)}


def _asked(log, question, pair, period):
    began = datetime.now(UTC)
    answer = log.search(question, pair, period)
    fields = {name: plain(getattr(answer, name)) for name in ANSWER_FIELDS.split()}
    return fields | ({"until": "now"} if answer.until and answer.until >= began else {})


def memory(store):
    """Return what the store's events hold: rules, topics, the character and a case."""
    with connect(store) as log, log.turn("moved", DESK):
        # A judge that gives nothing would be refused, so this passes only if the stored judgement is found again.
        judged = routing_step(log, lambda task: {})({"case_id": "moved", "mail": "The fair moves to Mill Street"})
        return plain(
            {
                "intentions": log.intentions(ADA, inactive=True),
                "inherited": log.intentions(BOB),
                "topics": log.topics(ADA),
                "character": log.character(ADA),
                "case": read_case(log, "moved"),
                "judged again": judged,
            }
        )


def imported_export(empty_store, export):
    """Import an export, and return the counts and what the store then holds."""
    counts = command_json(empty_store, "import", export)
    events = {line: command_json(empty_store, *line.split()) for line in COMMANDS if line.startswith(_OF_EVENTS)}
    return (
        {"import": {key: counts[key] for key in ("imported", "duplicates", "rejected")}} | events | views(empty_store)
    )


def memory_file(store, exported, edited):
    """Import a MEMORY.md as it was *exported*, and again with edits, which are written to *edited*."""
    text = exported.read_text(encoding="utf-8").replace("leave out the preamble", "give the code first")
    edited.write_text(text.replace("- [ ]", "- [x]"), encoding="utf-8")
    results = {
        "export": command(store, "intentions", "export", "--user", ADA[0], "--character", ADA[1]),
        "unchanged": command_json(store, "intentions", "import", exported),
    }
    changed = command_json(store, "intentions", "import", edited)["changed"]
    return results | {"edited": [{key: rule[key] for key in ("id", "text", "status")} for rule in changed]}


def pages(store, open_client=None):
    """Return the status of each address of `serve`, which by default runs as a process."""
    whose = {"user": ADA[0], "character": ADA[1]}
    rule = command_json(store, "intentions", "--user", ADA[0], "--character", ADA[1])[0]["id"]
    judgement = command_json(store, "case", "waiting")["steps"][0]["id"]
    addresses = dict.fromkeys(("/", "/repertoire", "/turns", "/intentions"), whose)
    addresses |= {path: {} for path in ("/review", "/cases", "/contracts", "/nowhere")}
    addresses |= {"/turn": whose | {"id": "ada-4"}, "/intention": whose | {"id": rule}}
    addresses |= {"/search": whose | {"q": "objection"}, "/case": {"id": "moved"}, "/judgement": {"id": judgement}}
    with (open_client or serving)(store) as client:
        statuses = {path: client.get(path, params=query).status_code for path, query in addresses.items()}
        return statuses | {"/v1/traces": client.post("/v1/traces", json={"resourceSpans": []}).status_code}


def changes(store, exported_memory, scratch):
    """Return the results of the calls that change the store: a reflection, an edited MEMORY.md, some commands."""
    found = {"MEMORY.md": memory_file(store, exported_memory, scratch / "edited.md")}
    with connect(store) as log:
        found["reflection"] = plain({pair[0]: log.reflect(pair, now=time_of(TURNS)) for pair in (ADA, BOB)})
    printed = {line: command_json(store, *line.split()) for line in COMMANDS_FOR_KEYS}
    return found | {"keys": keys_of(printed | {"export": command_json(store, "export", scratch / "export.jsonl")})}


@contextmanager
def serving(store):
    arguments = [sys.executable, "-m", "otel_novaberg", "serve", "--port", "0", "--store", store]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def plain(value):
    """Return a result of the Python API as JSON values."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return value


def keys_of(value):
    """Return the nested keys of a JSON value. A list gives those of all its items."""
    if isinstance(value, list):
        return {key: inner for item in value for key, inner in keys_of(item).items()}
    return {key: keys_of(item) for key, item in value.items()} if isinstance(value, dict) else {}
