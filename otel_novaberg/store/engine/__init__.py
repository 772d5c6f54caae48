"""The engine process: it owns the embedded ClickHouse, so that chDB never loads in an agent."""

from importlib.metadata import PackageNotFoundError, version

# Relative to the store's folder.
DATA_FOLDER = "clickhouse"
RUN_FOLDER = "engine"
SOCKET_FILE = f"{RUN_FOLDER}/socket"
LOCK_FILE = f"{RUN_FOLDER}/owner.lock"
LOG_FILE = f"{RUN_FOLDER}/log"

# A client names the engine whose schema it has checked. Any other engine hangs up, so that the client checks again.
ENGINE_HEADER = "X-Novaberg-Engine"


def release() -> list[int]:
    """This package's version, in a form that compares."""
    try:
        return [int(part) for part in version("otel-novaberg").split(".")[:3] if part.isdigit()]
    except PackageNotFoundError:
        return [0]
