"""Sends the user what they must hear about their rules, as a message of Nova's.

Messages and notices are chat text, so they wait in memory only. An empty file, named by the hash of its pair, marks
each from the message's arrival until its notice is sent. One that a crash leaves behind becomes a notice itself.
"""

import asyncio
import json
import threading
import uuid
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from otel_novaberg.model.record import Pair
from otel_novaberg.novaberg.hooks import host_name
from otel_novaberg.novaberg.sentences import SENTENCES
from otel_novaberg.store.erasures import pair_hash
from otel_novaberg.store.location import Location, private_folder
from otel_novaberg.support.faults import report

UNFINISHED: str = SENTENCES["unfinished"]

_CLIENTS = "api.websocket"


class Notices:
    """The notices that wait, for all pairs. None is sent before `loop` is the host's event loop."""

    def __init__(self, location: Location) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._folder = location.home / "unfinished"
        self._broadcast = host_name(_CLIENTS, "broadcast")
        self._clients = host_name(_CLIENTS, "aktive_verbindungen")
        self._lock = threading.Lock()  # guards the two fields below
        self._waiting: defaultdict[str, dict[Path, str]] = defaultdict(dict)  # by the pair's hash, and by marker
        self._asked: set[Pair] = set()  # whose next message may be an answer to us
        for marker in self._folder.glob("*"):
            self._waiting[marker.stem][marker] = UNFINISHED
        if self._waiting:
            report(f"The last run left a wish or a notice unfinished. Users who will be told so: {len(self._waiting)}")

    def begin(self, pair: Pair) -> Path:
        """Return a new marker for a message of *pair*."""
        marker = self._folder / f"{pair_hash(pair)}.{uuid.uuid4().hex}"
        try:
            private_folder(self._folder)
            marker.touch(0o600)
        except OSError as error:
            report("A waiting message cannot be marked, so its user would not hear of a crash", error)
        return marker

    def end(self, pair: Pair, marker: Path, notice: str) -> None:
        """Say what the marked message has come to: a *notice*, or "" if there is nothing to tell."""
        if notice:
            with self._lock:
                self._waiting[pair_hash(pair)][marker] = notice
        else:
            _remove(marker)

    def send(self, pair: Pair) -> None:
        """Send the pair's notices. With no client connected, they wait for the next call."""
        if self.loop and self._clients.get(pair.user_id) and pair_hash(pair) in self._waiting:
            asyncio.run_coroutine_threadsafe(self._send(pair), self.loop)

    def take_question(self, pair: Pair) -> bool:
        """Return whether the pair's last notice asked something, and forget that."""
        with self._lock:
            was_asked = pair in self._asked
            self._asked.discard(pair)
        return was_asked

    async def _send(self, pair: Pair) -> None:
        with self._lock:
            if not (notices := self._waiting.pop(pair_hash(pair), None)):
                return
            if "?" in [*notices.values()][-1]:
                self._asked.add(pair)
        text = " ".join(dict.fromkeys(notices.values()))
        message = json.dumps({"typ": "character_response", "reiz_herkunft": "eigener_impuls", "nachricht": text})
        try:
            await self._broadcast(pair.user_id, message, character_id=pair.character_id)
        except Exception as error:
            report("A notice cannot be sent, so it follows the next reply", error)
            for marker, notice in notices.items():
                self.end(pair, marker, notice)
        else:
            _remove(*notices)


def _remove(*markers: Path) -> None:
    for marker in markers:
        with suppress(OSError):
            marker.unlink()
