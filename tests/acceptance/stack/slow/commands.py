import time
from datetime import timedelta

from pydantic import BaseModel

from leveling import Job, Priority, batch_command


class Nap(BaseModel):
    seconds: float


@batch_command(
    "test.nap", owner="tests", priority=Priority.LOW, size=1, objective=timedelta(seconds=30)
)
def nap(jobs: list[Job[Nap]]) -> None:
    time.sleep(jobs[0].payload.seconds)
