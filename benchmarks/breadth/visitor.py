import logging
from typing import Any, Self

from django.contrib.auth.models import User
from django.test import Client

from benchmarks.rig.checks import expect
from config.stack.ports import LOOPBACK


class Visitor(Client):
    """Calls the site inside this process, so that a page's queries can be counted."""

    def __init__(self) -> None:
        super().__init__(raise_request_exception=False, HTTP_HOST=LOOPBACK)
        logging.getLogger("django.request").setLevel(logging.ERROR)  # `ask` reports a refusal

    @classmethod
    def admin(cls) -> Self:
        visitor, user = cls(), User.objects.get(username="admin")
        visitor.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return visitor

    def ask(
        self,
        method: str,
        path: str,
        data: Any = None,
        *,
        token: str = "",
        status: int = 200,
        **more: Any,
    ) -> bytes:
        if token:
            more |= {"HTTP_AUTHORIZATION": f"Bearer {token}", "content_type": "application/json"}
        response = getattr(self, method)(path, data, **more)
        expect(response.status_code, status, f"the answer to {method.upper()} {path}")
        return response.getvalue()
