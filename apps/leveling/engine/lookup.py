"""Finding operations by their business reference."""

from collections import Counter

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce, NullIf

from leveling.domain.states import PARKED, Status
from leveling.models import Operation, OutboxEntry
from leveling.models.outbox import BEGUN


def operations(tenant: str, reference: str) -> QuerySet[Operation]:
    # An empty reference means "none", and must never match all the work that has none.
    return Operation.objects.filter(tenant=tenant, reference=reference, reference__gt="")


def progress(selection: QuerySet[Operation]) -> Counter[Status]:
    # Not a join: just after a burst the planner takes the outbox for empty, and would read all
    # of it again for each operation.
    entry = OutboxEntry.objects.filter(pk=OuterRef("pk"))
    running = When(BEGUN & ~Q(stage__in=PARKED), then=Value(Status.RUNNING.value))
    stage = entry.values(shown=Case(running, default="stage"))
    groups = selection.values_list(Coalesce(NullIf("ending", Value("")), Subquery(stage)))
    tally: Counter[Status] = Counter()
    for state, count in groups.annotate(Count("id")):
        tally[Status(state) if state in list(Status) else Status.QUEUED] += count
    return tally
