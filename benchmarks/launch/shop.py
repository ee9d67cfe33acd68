"""A running site with its provider, its customers' requests, and the monitor's snapshots."""

import asyncio
import json
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
from redis.asyncio import Redis

from tests.support.providers import SmtpServer
from tests.support.shop import an_order
from tests.support.site import Site

CONFIRMATION, MARKETING = "order.confirmation.requested", "marketing.mail.requested"


class Answer(NamedTuple):
    at: float
    seconds: float
    status: str


@dataclass
class Shop:
    provider: SmtpServer
    http: aiohttp.ClientSession
    started: float = field(default_factory=time.monotonic)
    answers: dict[str, Answer] = field(default_factory=dict)
    snapshots: list[tuple[float, dict[str, Any]]] = field(default_factory=list)

    async def order(self, number: int, due: float) -> None:
        email = f"order{number}@example.com"
        await self._post("/api/orders", an_order(f"L-{number}", email=email), due)

    async def notify(self, kind: str, number: int, due: float) -> None:
        body = {"kind": kind, "email": f"{kind}{number}@example.com", "url": "https://example.com/"}
        words = {"subject": "News", "text": "Tea is in."} if kind == "marketing" else {}
        await self._post("/api/notifications", body | words, due)

    def sent(self, kind: str) -> dict[str, Answer]:
        return {email: answer for email, answer in self.answers.items() if email.startswith(kind)}

    def waits(self, kind: str) -> list[float]:
        """From each request to its mail's arrival, shortest first."""
        sent = self.sent(kind)
        return sorted(m.at - sent[m.to].at for m in list(self.provider.accepted) if m.to in sent)

    async def until(self, condition: Callable[[], object], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            await asyncio.sleep(1)

    async def _post(self, path: str, body: dict[str, Any], due: float) -> None:
        # Timed from when it was due, so that a stall counts against every request that it delays.
        headers = {"Idempotency-Key": body["email"]}
        async with self.http.post(path, json=body, headers=headers) as response:
            status = (await response.json())["status"]
        self.answers[body["email"]] = Answer(due, time.monotonic() - due, str(status))


async def stream(
    send: Callable[[int, float], Coroutine[Any, Any, None]], numbers: range, per_second: float
) -> None:
    started = time.monotonic()
    async with asyncio.TaskGroup() as requests:
        for index, number in enumerate(numbers):
            due = started + index / per_second
            await asyncio.sleep(due - time.monotonic())
            requests.create_task(send(number, due))


@asynccontextmanager
async def open_shop(**environment: object) -> AsyncIterator[Shop]:
    with tempfile.TemporaryDirectory(prefix="launch-") as folder, SmtpServer() as provider:
        provider.delay = 0.2
        site = Site(Path(folder) / "home", {"EMAIL_URL": provider.url, **environment})
        try:
            key = {"Authorization": f"Bearer {site.up().env['SHOP_KEY']}"}
            async with aiohttp.ClientSession(site.url, headers=key) as http:
                shop = Shop(provider, http)
                watching = asyncio.create_task(_watch(shop, site.env["REDIS_URL"]))
                yield shop
                watching.cancel()
        finally:
            site.down()


async def _watch(shop: Shop, redis_url: str) -> None:
    async with Redis.from_url(redis_url) as redis:
        while True:
            if posted := await redis.get("leveling:snapshot"):
                shop.snapshots.append((time.monotonic(), json.loads(posted)["commands"]))
            await asyncio.sleep(2)
