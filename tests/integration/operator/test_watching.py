import os
import pty
import signal
import subprocess
import sys

import pytest


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("terminal", ["xterm", "dumb"])
def test_backlog_keeps_a_terminal_up_to_date_until_interrupted(terminal):
    screen, line = pty.openpty()
    command = [sys.executable, "-m", "django", "backlog", "--watch"]
    environment = {**os.environ, "TERM": terminal, "COLUMNS": "130", "LINES": "60"}
    with subprocess.Popen(command, stdout=line, env=environment) as watching:
        os.close(line)
        shown = b""
        while shown.count(b"Largest tenants") < 2:
            shown += os.read(screen, 65536)
        watching.send_signal(signal.SIGINT)
        with pytest.raises(OSError):  # how a terminal says that its program has left
            while os.read(screen, 65536):
                pass
    os.close(screen)
    assert watching.returncode == 0
