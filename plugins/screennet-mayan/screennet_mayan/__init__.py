"""A Mayan EDMS app that gives each signed-in user their own copy. docs/mayan.md is its manual."""

from collections.abc import Sequence

# It shows originals as a file system, which has no signed-in user.
MIRRORING = "mayan.apps.mirroring"


def install(
    installed_apps: Sequence[str], middleware: Sequence[str]
) -> tuple[list[str], Sequence[str]]:
    """Name this function in MAYAN_EXTRA_SETTINGS_FUNCTION_LIST."""
    kept = [app for app in installed_apps if not app.startswith(MIRRORING)]
    return [*kept, "screennet_mayan.apps.ScreenNetApp"], middleware
