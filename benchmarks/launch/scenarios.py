"""Each scenario returns its findings, as (target met, sentence), and the shop to plot."""

import asyncio
import time
from collections import Counter
from functools import partial
from itertools import groupby

from benchmarks.launch.shop import CONFIRMATION, MARKETING, Shop, open_shop, stream
from drills.checker import busiest_second

Findings = list[tuple[bool, str]]

LIMIT, CONCURRENCY = 18, 6
LEVELS = ("calm", "warn", "page", "escalate")


async def limits() -> tuple[Findings, Shop]:
    findings: Findings = []
    for processes in (1, 8):
        async with open_shop(WORKERS_NORMAL=processes, WORKERS_EXTRA_POOLS=0) as shop:
            await stream(shop.order, range(720), 300)
            await shop.until(lambda: len(shop.provider.accepted) >= 720, 90)
        times = [mail.at for mail in shop.provider.accepted]
        # Whole seconds' worth of calls, so that the first burst is not counted as speed.
        used = (len(times) - LIMIT) / (times[-1] - times[LIMIT - 1]) / LIMIT
        findings += [(used >= 0.95, f"{processes} processes: {used:.1%} of the limit used")]
        findings += _within_limits(shop)

    async with open_shop() as shop:
        await stream(partial(shop.notify, "marketing"), range(10_500), 700)
        await stream(partial(shop.notify, "password_reset"), range(20), 0.9)
        await shop.until(lambda: len(shop.waits("password_reset")) == 20, 30)
    waits = shop.waits("password_reset")
    sentence = (
        f"{len(waits)} resets behind marketing: median {waits[10]:.2f} s, worst {waits[-1]:.2f} s"
    )
    return [*findings, (len(waits) == 20 and waits[-1] < 1, sentence), *_within_limits(shop)], shop


async def launch() -> tuple[Findings, Shop]:
    """A backlog of 1,200, then 12,000 orders in ten minutes, with marketing alongside."""
    async with open_shop() as shop:
        await stream(shop.order, range(1200), 200)
        opened = time.monotonic()
        await asyncio.gather(
            stream(shop.order, range(1200, 13_200), 20),
            stream(partial(shop.notify, "marketing"), range(3000), 5),
        )
        await shop.until(lambda: len(shop.waits("order")) >= 13_200, 400)
    waits, receipts = (
        shop.waits("order"),
        sorted(a.seconds for a in shop.sent("order").values() if a.at >= opened),
    )
    p95, p99 = waits[len(waits) * 95 // 100], receipts[len(receipts) * 99 // 100]
    last = max(m.at for m in shop.provider.accepted if m.to.startswith("order")) - shop.started
    marketing = dict(Counter(answer.status for answer in shop.sent("marketing").values()))
    return [
        (
            p95 <= 300,
            f"95% of orders confirmed within {p95:.0f} s, the slowest in {waits[-1]:.0f} s",
        ),
        (
            len(waits) == 13_200 and last <= 900,
            f"{len(waits):,} confirmed, the last at {last:.0f} s",
        ),
        (p99 <= 0.3, f"99% accepted within {p99 * 1000:.0f} ms; marketing was told {marketing}"),
        *_within_limits(shop),
    ], shop


async def slowdown() -> tuple[Findings, Shop]:
    """A backlog of 3,000 and a trickle, while the provider gives a third of its rate for 400 s."""
    async with open_shop() as shop:
        shop.provider.delay = 1
        asyncio.get_running_loop().call_later(400, setattr, shop.provider, "delay", 0.2)
        await stream(shop.order, range(3000), 200)
        await asyncio.gather(
            stream(shop.order, range(3000, 4200), 2),
            stream(partial(shop.notify, "marketing"), range(1200), 2),
        )
        await shop.until(lambda: _calm_again(shop), 300)
    steps = [
        (LEVELS[level], round(next(group)[0] - shop.started))
        for level, group in groupby(
            shop.snapshots, lambda s: s[1][CONFIRMATION]["pressure"]["level"]
        )
    ]
    told = Counter(answer.status for answer in shop.sent("marketing").values())
    orders = {answer.status for answer in shop.sent("order").values()}
    climbed = [name for name, _ in steps] == [*LEVELS, "warn", "calm"]
    return [
        (
            climbed and _calm_again(shop),
            "levels: " + ", ".join(f"{n} at {at} s" for n, at in steps),
        ),
        (told["deferred"] > 0 and told["503"] > 0, f"marketing was told {dict(told)}"),
        (orders == {"queued"} and len(shop.waits("order")) == 4200, "no order refused or missing"),
        *_within_limits(shop),
    ], shop


def _calm_again(shop: Shop) -> bool:
    commands = shop.snapshots[-1][1]
    return not (commands[CONFIRMATION]["pressure"]["level"] or commands[MARKETING]["depth"]["open"])


def _within_limits(shop: Shop) -> Findings:
    times = [mail.at for mail in shop.provider.accepted]
    busiest = busiest_second(times)
    at_once = shop.provider.most_at_once
    doubled = len(times) - len({mail.to for mail in shop.provider.accepted})
    sentence = f"at most {busiest} in any second and {at_once} at once; {doubled} doubled"
    return [(busiest <= LIMIT and at_once <= CONCURRENCY and not doubled, sentence)]
