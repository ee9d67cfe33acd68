"""PgQueuer with no Django on the request's path: FastAPI and asyncpg, as its examples have it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pgqueuer.db import AsyncpgDriver
from pgqueuer.queries import Queries

from benchmarks.peers.scheduling import schedule_like_leveling
from benchmarks.peers.with_asyncpg import numbered, open_pool
from benchmarks.peers.with_pgqueuer import work  # which also sets Django up
from orders import keys
from orders.models import Shop
from orders.schemas import OrderIn
from quizzes.schemas import SubmissionIn
from quizzes.tokens import claim_in

# Building these reads PgQueuer's settings, which is too slow to do for each request.
BUILDERS = {name: getattr(Queries(None), name) for name in ("qbe", "qbq", "qbs")}
TRUSTED_SECONDS = 1  # as long as Leveling trusts a key
trusted: dict[str, tuple[Shop | None, float]] = {}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.pool = await open_pool()
    yield


schedule_like_leveling()
application = FastAPI(lifespan=lifespan)


@application.post("/api/attempts/{attempt_id}/submission")
async def submit(attempt_id: int, body: SubmissionIn, request: Request) -> JSONResponse:
    claim = claim_in(token_of(request))
    if claim is None or claim.attempt_id != attempt_id:
        raise HTTPException(401)
    return await accept(work.submission(claim, body))


@application.post("/api/orders")
async def place(body: OrderIn, request: Request) -> JSONResponse:
    if not (shop := await shop_of(token_of(request))):
        raise HTTPException(401)
    if not (key := request.headers.get("idempotency-key")):
        raise HTTPException(400)
    return await accept(work.order(shop, key, body))


def token_of(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")


async def shop_of(token: str) -> Shop | None:
    if token not in trusted or time.monotonic() > trusted[token][1]:
        shop = await asyncio.to_thread(keys.shop_of, token)
        trusted[token] = shop, time.monotonic() + TRUSTED_SECONDS
    return trusted[token][0]


async def accept(intake: work.Intake) -> JSONResponse:
    async with application.state.pool.acquire() as database, database.transaction():
        if row := await database.fetchrow(numbered(intake.store[0]), *intake.store[1]):
            await Queries(AsyncpgDriver(database), **BUILDERS).enqueue(intake.task, b"%d" % row[0])
        else:
            row = await database.fetchrow(numbered(intake.repeat[0]), *intake.repeat[1])
    if row is None:
        raise HTTPException(422)
    return JSONResponse({"id": row[0], "status": "queued"}, 202)
