"""`python -m config.serve` runs the web server, in the local stack and in a deployment alike."""

import os
import sys

# Each is one of granian's own variables, so the environment can change any of them.
DEFAULTS = {
    "GRANIAN_INTERFACE": "wsgi",
    "GRANIAN_HTTP": "1",
    "GRANIAN_WEBSOCKETS": "false",
    "GRANIAN_WORKERS": "2",
    # Requests that wait together share one transaction, so threads far outnumber connections.
    "GRANIAN_BLOCKING_THREADS": "32",
    "GRANIAN_BACKLOG": "4096",
    "GRANIAN_BACKPRESSURE_TIMEOUT": "10000",
    "GRANIAN_RESPAWN_FAILED_WORKERS": "true",
    "GRANIAN_WORKERS_KILL_TIMEOUT": "20",
}

if __name__ == "__main__":
    argv = [sys.executable, "-m", "granian", *sys.argv[1:], "config.wsgi:application"]
    os.execve(sys.executable, argv, {**DEFAULTS, **os.environ})
