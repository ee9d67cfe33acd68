import time

import time_machine

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS, env

INSTALLED_APPS = [*INSTALLED_APPS, "drills.site"]
ROOT_URLCONF = "drills.site.urls"

# For this process alone. libfaketime would also break Python's timed waits.
if wrong_by := env.int("DRILL_CLOCK_SECONDS", 0):
    time_machine.travel(time.time() + wrong_by).start()
