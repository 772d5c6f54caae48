"""The engine process: it owns the embedded ClickHouse, so that chDB never loads in an agent."""

from importlib.metadata import PackageNotFoundError, version

# Relative to the store's folder.
DATA_FOLDER = "clickhouse"
RUN_FOLDER = "engine"
SOCKET_FILE = f"{RUN_FOLDER}/socket"
LOCK_FILE = f"{RUN_FOLDER}/owner.lock"
LOG_FILE = f"{RUN_FOLDER}/log"

# Each request names the engine that its client connected to. A successor hangs up on such a request, which makes
# the client connect anew and check the schema again.
ENGINE_HEADER = "X-Novaberg-Engine"


def release() -> list[int]:
    """Return the installed version as a list of numbers, such as `[0, 2, 0]`, which can be compared."""
    try:
        return [int(part) for part in version("otel-novaberg").split(".")[:3] if part.isdigit()]
    except PackageNotFoundError:
        return [0]
