from django.contrib import admin
from django.urls import include, path

from config.api import api

urlpatterns = [
    path("api/", api.urls),
    path("quiz/", include("quizzes.urls")),
    path("admin/", admin.site.urls),
    path("", include("leveling.urls")),
    path("", include("orders.urls")),
]
