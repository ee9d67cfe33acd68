"""Finding operations by their business reference."""

from collections import Counter

from django.db.models import BooleanField, Count, ExpressionWrapper, Q, QuerySet

from leveling.domain.states import Status, status_of
from leveling.models import Operation


def operations(tenant: str, reference: str) -> QuerySet[Operation]:
    # An empty reference means "none", and must never match all the work that has none.
    return Operation.objects.filter(tenant=tenant, reference=reference, reference__gt="")


def progress(selection: QuerySet[Operation]) -> Counter[Status]:
    begun = Q(entry__running=True) | Q(entry__in_doubt=True) | Q(entry__applied__isnull=False)
    groups = selection.annotate(begun=ExpressionWrapper(begun, BooleanField())).values_list(
        "ending", "entry__stage", "begun"
    )
    tally: Counter[Status] = Counter()
    for ending, stage, has_begun, count in groups.annotate(Count("id")):
        tally[Status(ending) if ending else status_of(stage, has_begun)] += count
    return tally
