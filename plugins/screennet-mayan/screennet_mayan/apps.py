"""Starting the app. If anything here fails, no process of Mayan's starts."""

from importlib import import_module

from django.apps import AppConfig, apps
from django.core.exceptions import ImproperlyConfigured

from screennet_mayan import MIRRORING
from screennet_mayan.configuration import configuration
from screennet_mayan.patching import check_version

ROUTES = ("downloads", "images", "mail", "stored", "templates")


class ScreenNetApp(AppConfig):
    name = "screennet_mayan"
    verbose_name = "ScreenNet"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        check_version()
        configuration()
        if apps.is_installed(MIRRORING):
            raise ImproperlyConfigured(
                "Mayan's mirroring app would give out originals. Add ScreenNet with "
                "MAYAN_EXTRA_SETTINGS_FUNCTION_LIST=screennet_mayan.install, which removes it."
            )
        import_module("screennet_mayan.recipients").connect()
        for route in ROUTES:
            import_module(f"screennet_mayan.routes.{route}")
