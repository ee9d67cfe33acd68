from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from benchmarks.peers.scheduling import schedule_like_leveling

schedule_like_leveling()
application = get_wsgi_application()
import_module(settings.ROOT_URLCONF)
