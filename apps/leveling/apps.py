from importlib import import_module

from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class LevelingConfig(AppConfig):
    name = "leveling"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        import_module("leveling.checks")
        autodiscover_modules("commands")
