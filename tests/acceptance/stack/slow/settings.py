from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS, LEVELING, LOGGING

INSTALLED_APPS.append("tests.acceptance.stack.slow")
LEVELING["MAX_WORKERS"] = 8
# A line for each message shows which pool did the work.
LOGGING["loggers"]["celery"] = {"level": "INFO"}
