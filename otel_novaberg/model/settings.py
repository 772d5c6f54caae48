"""Settings: an argument wins over a `NOVABERG_*` variable, and that over the default."""

from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import platformdirs
import tzlocal
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits

MAX_RETENTION_DAYS = 36_500


def data_folder() -> Path:
    return platformdirs.user_data_path("otel-novaberg", appauthor=False)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NOVABERG_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    # Kept out of the repr, as a server's URL may hold a password.
    store: str = Field(default_factory=lambda: str(data_folder() / "store"), min_length=1, repr=False)
    spool: Path | None = None
    cluster: str | None = Field(default=None, pattern=r"^[\w{}.-]+$")
    profile: str | None = None
    model: str | None = None  # a name for LangChain's `init_chat_model`
    timezone: str | None = None
    capture_content: bool = False
    retention_days: int | None = Field(default=None, gt=0, le=MAX_RETENTION_DAYS)
    limits: Limits = Limits()

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Read the environment, overridden by each of *given* that is not None."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except SettingsError as error:
            raise UsageError(f"A NOVABERG_* variable cannot be read: {error}") from None
        except ValidationError as error:
            first = error.errors()[0]
            path = [str(part) for part in first["loc"]]
            variable = "NOVABERG_" + "__".join(path).upper()
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise UsageError(f"The setting {'.'.join(path)} ({variable}) is wrong: {cause}.") from None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is no time zone; use a name such as Europe/Berlin") from None

    @property
    def has_store(self) -> bool:
        """False for the store `none`, which leaves OTLP as the only way out."""
        return self.store.lower() != "none"

    @property
    def zone(self) -> ZoneInfo:
        """The user's time zone: it decides what "today" is, and how a file's naive times are read."""
        if self.timezone:
            return ZoneInfo(self.timezone)
        try:
            return tzlocal.get_localzone()
        except (ZoneInfoNotFoundError, ValueError):
            raise UsageError("The system's time zone has no name. Set NOVABERG_TIMEZONE.") from None
