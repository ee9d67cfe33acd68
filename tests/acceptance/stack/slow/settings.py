from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS, LEVELING

INSTALLED_APPS.append("tests.acceptance.stack.slow")
LEVELING["MAX_WORKERS"] = 8
