from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS, LEVELING

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.troubles"]
LEVELING = LEVELING | {"QUEUE_PREFIX": "troubles."}
