"""Settings that come from the environment."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from screennet.releases import SHIPPED


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCREENNET_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("screennet", appauthor=False))
    """The folder of the key, the ledger and the store."""

    release: Path = SHIPPED
    """The release that marks new copies."""
