"""Where the package's data folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def resource_folder(name: str) -> Path:
    """Return `queries`, `exporters` or `dashboards`: inside an installed wheel, else at the repository's root."""
    bundled = _PACKAGE / "_data"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name
