import os

from config.server import scheduling


def schedule_like_leveling() -> None:
    """The peers' web processes get what Leveling's ask of Linux. They run in the stack's home."""
    scheduling.tune("peer-cores", int(os.environ["GRANIAN_WORKERS"]))
