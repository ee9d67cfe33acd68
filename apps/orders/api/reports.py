from uuid import UUID

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Router

from leveling.http import ACCEPTS, Problem, ProblemOut, accepted
from orders import reports
from orders.api.auth import KEY_HEADER, keyed, shop_of
from orders.schemas import ReportIn

router = Router()
_CSV = {"responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}}


@router.post("/reports", response=ACCEPTS, openapi_extra=KEY_HEADER)
def request_report(request: HttpRequest, period: ReportIn) -> HttpResponse:
    """Start a sales report. Its status URL shows progress, and DELETE there cancels it."""
    return accepted(reports.request_report(keyed(request, period)))


@router.get(
    "/reports/{operation_id}",
    response={200: None, frozenset({401, 404, 409, 422}): ProblemOut},
    openapi_extra=_CSV,
)
def download_report(request: HttpRequest, operation_id: UUID) -> StreamingHttpResponse:
    """Download a finished report as CSV."""
    report = shop_of(request).reports.filter(id=operation_id).first()
    if report is None:
        raise Problem(404, "No such report", "This shop has no such report. They last 7 days.")
    return reports.download(report)
