"""What was done, and what went wrong."""

from django.contrib import admin

from leveling.admin import cells
from leveling.admin.base import Console
from leveling.models import Action


@admin.register(Action)
class ActionAdmin(Console):
    list_display = ["when", "by", "verb", "target", "detail", "reason"]
    list_display_links = None
    list_filter = ["verb"]
    search_fields = ["by", "target", "reason"]

    def when(self, action: Action) -> str:
        return cells.moment(action.at)
