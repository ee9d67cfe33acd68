from django.urls import path

from leveling import probes

urlpatterns = [
    path("healthz", probes.healthz),
    path("readyz", probes.readyz),
]
