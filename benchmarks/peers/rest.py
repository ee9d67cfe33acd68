"""The two accepting endpoints in REST framework, with the product's own credentials and schemas."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import pydantic
from django.urls import include, path
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchmarks.peers import work
from benchmarks.peers.settings import PEER_QUEUE
from orders.keys import shop_of
from orders.schemas import OrderIn
from quizzes.schemas import SubmissionIn
from quizzes.tokens import claim_in

queue = import_module(PEER_QUEUE)
Body = TypeVar("Body", bound=pydantic.BaseModel)


def bearer(holder_of: Callable[[str], Any]) -> type[BaseAuthentication]:
    class Bearer(BaseAuthentication):
        def authenticate(self, request: Request) -> tuple[None, Any]:
            holder = holder_of(request.META.get("HTTP_AUTHORIZATION", "").removeprefix("Bearer "))
            if holder is None:
                raise AuthenticationFailed
            return None, holder

        def authenticate_header(self, request: Request) -> str:
            return "Bearer"

    return Bearer


def validated(schema: type[Body], request: Request) -> Body:
    try:
        return schema.model_validate(request.data)
    except pydantic.ValidationError as error:
        raise ValidationError(str(error)) from error


def accept(intake: work.Intake) -> Response:
    if row := queue.accept(intake) or work.through_django(*intake.repeat):
        return Response({"id": row[0], "status": "queued"}, 202)
    return Response({"detail": "Already received, with other contents."}, 422)


class Submission(APIView):
    authentication_classes = [bearer(claim_in)]

    def post(self, request: Request, attempt_id: int) -> Response:
        if request.auth.attempt_id != attempt_id:
            raise PermissionDenied
        return accept(work.submission(request.auth, validated(SubmissionIn, request)))


class Orders(APIView):
    authentication_classes = [bearer(shop_of)]

    def post(self, request: Request) -> Response:
        if not (key := request.META.get("HTTP_IDEMPOTENCY_KEY")):
            raise ValidationError("Send an Idempotency-Key.")
        return accept(work.order(request.auth, key, validated(OrderIn, request)))


urlpatterns = [
    path("api/attempts/<int:attempt_id>/submission", Submission.as_view()),
    path("api/orders", Orders.as_view()),
    path("", include("orders.urls")),  # the confirmation links to the order's page
]
