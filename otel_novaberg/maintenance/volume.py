"""Whether a container keeps the store's folder when it is replaced."""

import os
import re
from pathlib import Path

from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.store.location import Location

_MARKER_FILES = (".dockerenv", "run/.containerenv")
_MARKER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST")
_IN_MEMORY = ("tmpfs", "ramfs")


def check(location: Location, root: Path) -> Check:
    """*root* is that of the file system."""
    if not (any((root / name).exists() for name in _MARKER_FILES) or any(map(os.environ.get, _MARKER_VARIABLES))):
        return Check(Status.OK, "This is no container.")
    point, kind = _mount_of(location.home.resolve(), (root / "proc/self/mounts").read_text(errors="replace"))
    if point != Path("/") and kind not in _IN_MEMORY:
        return Check(Status.OK, f"{location.home} lies on the volume {point}.")
    what, variable = ("spool", "NOVABERG_SPOOL") if location.server else ("store", "NOVABERG_STORE")
    return Check(
        Status.WARNING,
        f"The {what} in {location.home} lies on no volume, so it goes when this container is replaced.",
        f"Mount a volume, say at /data, and set {variable}=/data/novaberg.",
    )


def _mount_of(folder: Path, mounts: str) -> tuple[Path, str]:
    """Return the mount point and the kind of file system. Of two mounts at one point, the later hides the earlier."""
    kinds = {Path("/"): ""}
    for line in mounts.splitlines():
        _, point, kind, *_ = line.split()
        kinds[Path(re.sub(r"\\(\d{3})", lambda octal: chr(int(octal[1], 8)), point))] = kind
    return next((point, kinds[point]) for point in (folder, *folder.parents) if point in kinds)
