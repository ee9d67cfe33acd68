from leveling.http import together
from quizzes.models import Attempt


@together
def load_attempt(attempt_ids: list[int]) -> list[Attempt | Exception | None]:
    """A whole network opens its pages at once, so concurrent requests share one query."""
    found = Attempt.objects.select_related("quiz", "pupil").in_bulk(attempt_ids)
    return [found.get(attempt_id) for attempt_id in attempt_ids]
