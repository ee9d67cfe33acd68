from django.urls import path

from .pages import attempt, entry

app_name = "quizzes"
urlpatterns = [
    path("", entry.enter, name="enter"),
    path("link/<str:signed>/", entry.follow_link, name="link"),
    path("<int:attempt_id>/", attempt.attempt_page, name="attempt"),
]
