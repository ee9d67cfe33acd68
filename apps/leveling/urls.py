from django.urls import path

from leveling import probes

urlpatterns = [
    path("healthz", probes.healthz),
    path("healthz/monitor", probes.monitor),
    path("readyz", probes.readyz),
    path("metrics", probes.metrics),
]
