"""The spools that this machine keeps for a store, beside the store's own: one for each OTLP endpoint."""

from pathlib import Path

from otel_novaberg.spool.otlp_shipper import OTLP_FOLDER
from otel_novaberg.store.location import Location


def otlp_spools(location: Location) -> list[Path]:
    return sorted(folder for folder in (location.home / OTLP_FOLDER).glob("*") if folder.is_dir())
