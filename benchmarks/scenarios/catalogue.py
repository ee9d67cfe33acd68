from typing import NamedTuple


class Scenario(NamedTuple):
    function: str
    purpose: str
    repeated: bool = True


SCENARIOS = {
    "accept": Scenario("comparison.accept", "quiz submissions accepted over HTTP"),
    "orders": Scenario("comparison.orders", "orders accepted over HTTP"),
    "drain": Scenario("comparison.drain", "a waiting backlog graded"),
    "whole": Scenario("comparison.whole", "from the first request to the last mark"),
    "mail": Scenario("comparison.mail", "confirmations mailed, with no rate limit"),
    "plain": Scenario("ordinary.plain", "a plain command that writes one row"),
    "empty": Scenario("ordinary.empty", "an empty repeatable command"),
    "tasks": Scenario("ordinary.tasks", "the same, through django.tasks"),
    "celery": Scenario("ordinary.celery", "the same, through the Celery task class"),
    "guarded": Scenario("ordinary.guarded", "an empty guarded call, 64 at once"),
    "awaiting": Scenario("ordinary.awaiting", "async calls of 100 ms, 1,000 at once"),
    "submit": Scenario("ordinary.submit", "a row and a job, in one transaction"),
    "batches": Scenario("batches.batches", "mail under a provider's limit of 2 requests a second"),
    "steps": Scenario("workflows.steps", "workflows of five steps, each of which writes a row"),
    "map": Scenario("workflows.fan_out", "a map of --count, and the same commands alone"),
    "shapes": Scenario("breadth.shapes", "a plain command, 1,000 tenants, a hot key and a replay"),
    "pools": Scenario("scaling_out.pools", "handlers that wait, on 1 to 8 pools with two relays"),
    "dispatch": Scenario("scaling_out.dispatch", "what can pass the relays' one lock"),
    "idle": Scenario("latency.idle", "CPU with nothing to do"),
    "wake": Scenario("latency.wake", "from a commit to its handler's start, on an idle system"),
    "punctual": Scenario("timing.punctual", "from a delayed command's time to its handler's start"),
    "waiting": Scenario("timing.waiting", "rates with 100 times --count waiting for next month"),
    "schedules": Scenario("timing.schedules", "--count schedules due at one instant"),
    "receipt": Scenario("latency.receipt", "time to a receipt at 500 a second, while grading"),
    "polled": Scenario("polling.polled", "accepting with and without 500 status polls a second"),
    "snapshot": Scenario("scale.snapshot", "draining while a REPEATABLE READ snapshot is held"),
    "backlog": Scenario("scale.backlog", "rates with 10 times --count waiting"),
    "history": Scenario("scale.history", "rates with 100 times --count finished records"),
    "tenants": Scenario("tenants.trouble", "10,000 tenants, of which 1,000 are down and 100 hang"),
    "memory": Scenario("memory.memory", "memory at 10 times the backlog", repeated=False),
    "soak": Scenario("memory.soak", "memory over --minutes at 500 a second", repeated=False),
    "breadth": Scenario("breadth.breadth", "everything else, small and large", repeated=False),
}
GROUPS = {
    "comparison": ["accept", "orders", "drain", "whole", "mail"],
    "ordinary": ["plain", "empty", "tasks", "celery", "guarded", "awaiting", "submit", "steps"],
    "time": ["punctual", "waiting", "schedules"],
    "limits": ["idle", "wake", "receipt", "snapshot", "backlog", "history", "memory"],
}
SCRIPTS = ("sitting", "console", "launch")
"""Benchmarks with a stack and options of their own."""
