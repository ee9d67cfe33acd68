"""What the web server runs: the API's express lanes, and Django in threads for all the rest."""

import gc
import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings

from config import wsgi
from config.origin import Application, behind_edge

THREADS = int(os.environ.get("WEB_THREADS", 32))


def site() -> Application:
    # These need Django to be set up, which config.wsgi has done by now.
    from config.api import api
    from leveling.http import with_express_lanes

    # Django's own ASGI handler starts a thread for each request, and reads its whole body first.
    usual: Any = WSGIMiddleware(wsgi.application, THREADS)  # type: ignore[arg-type]
    lanes = with_express_lanes(usual, api, at="/api/")
    return behind_edge(lanes, settings.ORIGIN_SECRETS) if settings.ORIGIN_SECRETS else lanes


application = site()
# Keep all that is loaded out of the collector's sight: a full pass over it would stall every
# request for tens of milliseconds.
gc.freeze()
# A group's objects die together, so looking at them every 700 allocations finds nothing.
gc.set_threshold(20_000)
