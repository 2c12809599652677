"""Settings that come from the environment. docs/installation.md lists them."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from screennet.errors import UsageError

# An ordinary page is read in a tenth of a second, and a dense map in a few.
STALL_SECONDS = 60
# The model server's name for our model, and the seconds that one request to it may take.
MODEL = "screennet"
DEFAULT_TIMEOUT = 60.0


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCREENNET_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("screennet", appauthor=False))
    """The folder of whichever of the ledger, the store and the key is not set below."""
    ledger: SecretStr | None = None
    store: str | None = None
    key: SecretStr | None = None
    release: Path | None = None
    """A release to mark new copies with, in place of the installation's current one."""
    cache: Path = Field(default_factory=lambda: user_cache_path("screennet", appauthor=False))
    """For training's downloads, retraining's checkpoints and a copy of a page index in S3."""
    cores: PositiveInt | None = None
    """How many to use, if not all."""
    stall_seconds: float = Field(default=STALL_SECONDS, ge=1, le=86_400)
    """The processor time after which a file that will not open, or give its next page, fails."""

    api_tokens: SecretStr | None = None
    """Of the callers of `screennet api` who may mark."""
    api_trace_tokens: SecretStr | None = None

    serving: str | None = None
    serving_model: str = MODEL
    serving_tls: bool | None = None
    serving_ca: Path | None = None
    serving_cert: Path | None = None
    serving_key: Path | None = None
    serving_timeout: float = DEFAULT_TIMEOUT

    @classmethod
    def read(cls, **given: Any) -> "Settings":
        """Read the environment. What is given, unless it is None, takes its place."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:  # its text would quote the values
            first = error.errors()[0]
            raise UsageError(f"SCREENNET_{str(first['loc'][0]).upper()}: {first['msg']}") from None

    @classmethod
    def of(cls, home: str | os.PathLike[str] | None) -> "Settings":
        """Describe the installation that is all in `home`, or else the environment's."""
        settings = cls.read(home=home)
        return settings.model_copy(
            update={"ledger": None, "store": None, "key": None} if home else {}
        )

    @field_validator("home", "cache", "release", "serving_ca", "serving_cert", "serving_key")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        if path and str(path).lower().startswith("s3:/"):
            raise ValueError("must be on this machine; give a local path")
        return path and path.expanduser()
