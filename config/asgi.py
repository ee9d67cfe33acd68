"""What the web server runs: the API's express lanes, and Django in threads for all the rest."""

import gc
import sys
import traceback

from uvicorn.config import STARTUP_FAILURE

from config.origin import Application, behind_edge
from config.threads import in_threads


def application() -> Application:
    try:
        site = _load()
    except Exception:
        # On any other exit, the server would start this process again for ever.
        traceback.print_exc()
        sys.exit(STARTUP_FAILURE)
    # Keep all that is loaded out of the collector's sight: a full pass over it would stall every
    # request for tens of milliseconds.
    gc.freeze()
    # A group's objects die together, so looking at them every 700 allocations finds nothing.
    gc.set_threshold(20_000)
    return site


def _load() -> Application:
    from config import wsgi  # first, since it sets Django up

    # isort: split
    from django.conf import settings

    from config.api import api
    from leveling.http import with_express_lanes

    lanes = with_express_lanes(in_threads(wsgi.application), api, at="/api/")
    return behind_edge(lanes, settings.ORIGIN_SECRETS) if settings.ORIGIN_SECRETS else lanes
