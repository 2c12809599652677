"""ScreenNet's Airflow provider. It is glue only: the work is done by `screennet`."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "screennet",
        "name": "ScreenNet",
        "description": "Mark scans and PDFs for each recipient, so that a leak can be traced.",
    }
