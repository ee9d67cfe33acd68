from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import QuerySet

from quizzes.models import Attempt, Pupil


@transaction.atomic
def erase(pupils: QuerySet[Pupil]) -> None:
    """Name, answers, marks, profile and history. Commands only ever held an attempt's number."""
    pupil_ids = list(pupils.values_list("pk", flat=True))
    # Attempts first and in order, as graders lock them.
    attempts = Attempt.objects.filter(pupil__in=pupil_ids).select_for_update().order_by("pk")
    for model, ids in [(Attempt, list(attempts.values_list("pk", flat=True))), (Pupil, pupil_ids)]:
        kind = ContentType.objects.get_for_model(model)
        LogEntry.objects.filter(content_type=kind, object_id__in=map(str, ids)).delete()
    Pupil.objects.filter(pk__in=pupil_ids).delete()
