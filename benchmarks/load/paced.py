"""Requests at a fixed rate, whatever the server does: a slow answer delays no later request."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Sequence

from benchmarks.rig.checks import expect
from config.stack.ports import LOOPBACK

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]

OPEN_AT_FIRST = 64
MOST_OPEN = 900  # below the usual limit on open files
_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def send(port: int, requests: Sequence[bytes], per_second: float, status: int = 202) -> list[float]:
    """The seconds from when each request was due until its answer, which must have this status."""
    answers = asyncio.run(_send(port, requests, per_second))
    expect(sum(found != status for found, _ in answers), 0, f"answers other than {status}")
    return [seconds for _, seconds in answers]


async def _send(port: int, requests: Sequence[bytes], per_second: float) -> list[tuple[int, float]]:
    idle = deque([await asyncio.open_connection(LOOPBACK, port) for _ in range(OPEN_AT_FIRST)])
    room = asyncio.Semaphore(MOST_OPEN)

    async def ask(request: bytes, due: float) -> tuple[int, float]:
        async with room:
            connection = idle.popleft() if idle else await asyncio.open_connection(LOOPBACK, port)
            status = await _exchange(connection, request)
            idle.append(connection)
        return status, time.monotonic() - due

    began, asked = time.monotonic(), []
    for number, request in enumerate(requests):
        due = began + number / per_second
        await asyncio.sleep(due - time.monotonic())
        asked.append(asyncio.create_task(ask(request, due)))
    answers = await asyncio.gather(*asked)
    for _, writer in idle:
        writer.close()
    return answers


async def _exchange(connection: Connection, request: bytes) -> int:
    reader, writer = connection
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    if length := _LENGTH.search(head):
        await reader.readexactly(int(length[1]))
    else:
        await reader.readuntil(b"0\r\n\r\n")
    return int(head.split()[1])
