"""Where a store is, and where this machine keeps its spool and locks for it."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from filelock import BaseFileLock, FileLock

from otel_novaberg.model.errors import StoreUnavailable, UsageError, suggestion
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.settings import Settings, data_folder

DEFAULT_DATABASE = "novaberg"
PAUSES_FOLDER = "paused"  # in a store's home, with a file for each paused thread

_DEFAULT_PORTS = {"http": 8123, "https": 8443}
_TLS_OPTIONS = ("ca_cert", "client_cert", "client_cert_key")
_URL_FORM = "http[s]://user:password@host:port/database, with special characters percent-encoded"
# A server's address that lacks its scheme. Taken as a folder, it would put a password on the disk and into messages.
_URL_WITHOUT_SCHEME = re.compile(r"[^/\\:]+:(?![/\\]).*@.*|[\w.-]+:(8123|8443|9000|9440)(/\w*)?|https?:/.*")


@dataclass(frozen=True, kw_only=True)
class Server:
    """A ClickHouse server's HTTP address and login. Its text leaves the login out, so it is safe in messages."""

    scheme: str
    host: str
    port: int
    database: str
    username: str = field(repr=False)
    password: str = field(repr=False)
    tls_files: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}/{self.database}"


@dataclass(frozen=True, kw_only=True)
class Location:
    """The places of one store. Without a *server*, the store is embedded in *home*."""

    home: Path  # the store's folder; for a server, a folder on this machine
    spool: Path
    server: Server | None = None
    cluster: str | None = None

    def __str__(self) -> str:
        return str(self.server or self.home)

    @property
    def exists(self) -> bool:
        """Whether the store is a server, or a folder that has been recorded to."""
        return self.server is not None or self.spool.is_dir() or (self.home / "clickhouse").is_dir()

    @property
    def span_tree(self) -> Path:
        """The file with the recent spans of other instrumentations, which tell each other's owner."""
        return self.home / "span-tree.sqlite"

    @property
    def rules_marker(self) -> Path:
        """A file that says that steering is in use here, so that `connect` loads the rules ahead."""
        return self.home / "steers"

    def check_user(self) -> None:
        """Raise if the store's folder is another user's. Files that we left in it would lock its owner out."""
        with suppress(OSError, AttributeError):  # there is no store yet, or Windows has no such ids
            if (owner := self.spool.stat().st_uid) != os.geteuid():
                raise StoreUnavailable(
                    f"The folder {self.home} belongs to the user with the id {owner}, and you would leave files there "
                    f"that lock that user out. Run this as that user, as with: sudo -u '#{owner}' otel-novaberg …"
                )

    def prepare(self) -> None:
        """Create the store's folder and its spool, readable by their owner alone."""
        for folder in (self.home, self.spool):
            # A folder that already holds the user's own files keeps its mode; ours inside it are private.
            if folder.is_dir() and not any(folder.iterdir()):
                with suppress(PermissionError):
                    folder.chmod(0o700)
            private_folder(folder)

    def lock(self, name: str) -> BaseFileLock:
        """Return a lock that all of this machine's users of the store share."""
        return file_lock(private_folder(self.home / "locks") / f"{name}.lock")


def locate(settings: Settings) -> Location:
    """Return the location that the settings name, without creating anything."""
    if not settings.has_store:
        home = (settings.spool or data_folder() / "no-store").expanduser().absolute()
        return Location(home=home, spool=home / "spool")
    if "://" in settings.store:
        server = _parse_url(settings.store)
        home = (settings.spool or data_folder() / "servers").expanduser().absolute() / digest(str(server))
        return Location(home=home, spool=home / "spool", server=server, cluster=settings.cluster)
    if _URL_WITHOUT_SCHEME.fullmatch(settings.store):
        raise UsageError(f"The store looks like a server's address. Write it as {_URL_FORM}.")
    if settings.cluster:
        raise UsageError("NOVABERG_CLUSTER needs a server's URL as the store.")
    home = Path(settings.store).expanduser().resolve()
    if home.exists() and not home.is_dir():
        raise UsageError(f"The store {home} is a file. A store is a folder or a ClickHouse server's URL.")
    return Location(home=home, spool=home / "spool")


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def file_lock(path: Path) -> BaseFileLock:
    return FileLock(path, mode=0o600, thread_local=False)


def write_private(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read. It is replaced atomically, so no reader sees half of it."""
    draft = private_folder(path.parent) / f".{os.urandom(8).hex()}.draft"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_older_files(folder: Path, seconds: float) -> None:
    for path in folder.glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                path.unlink()


def _parse_url(url: str) -> Server:
    # No message here repeats the URL, as it may hold a password.
    try:
        parts = urlsplit(url.strip())
        port = parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        raise UsageError(f"The store's URL cannot be read. Its form is {_URL_FORM}.") from None
    database = parts.path.strip("/") or DEFAULT_DATABASE
    malformed = "@" in parts.query + parts.fragment or not re.fullmatch(r"\w+", database, re.ASCII)
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or not port or malformed:
        raise UsageError(f"The store's URL must name ClickHouse's HTTP interface: {_URL_FORM}.")
    return Server(
        scheme=parts.scheme,
        host=f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname,
        port=port,
        database=database,
        username=unquote(parts.username or "default"),
        password=unquote(parts.password or ""),
        tls_files=_tls_files(parts),
    )


def _tls_files(parts: SplitResult) -> dict[str, str]:
    files = dict(parse_qsl(parts.query))
    for option in files.keys() - _TLS_OPTIONS:
        hint = f"Its form is {_URL_FORM}." if option in ("user", "username", "password", "database") else None
        raise UsageError(f"The store's URL has an unknown option. {hint or suggestion(option, _TLS_OPTIONS)}")
    if files and parts.scheme != "https":
        raise UsageError("The store's URL names a certificate, but would not use TLS. Begin it with https://.")
    files = {option: str(Path(path).expanduser().absolute()) for option, path in files.items()}
    # Without this, the client would log in by its certificate and leave the password out.
    return files | {"tls_mode": "strict"} if "client_cert" in files and parts.password else files
