"""`install` makes a peer's tables or queue. `TASK COUNT` enqueues jobs for rows 1 to COUNT."""

import sys
from importlib import import_module

import django

from benchmarks.peers.settings import PEER_QUEUE

django.setup()
queue = import_module(PEER_QUEUE)
match sys.argv[1:]:
    case ["install"]:
        queue.install()
    case [task, count]:
        queue.enqueue(task, range(1, int(count) + 1))
