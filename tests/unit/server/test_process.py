import os
import socket
import subprocess
import sys
from subprocess import PIPE, STDOUT

import psutil
import pytest

from config.stack.ports import fetch, free_port
from tests.support import wait_until

SERVE = [sys.executable, "-m", "config.serve"]

NOTES_ITS_END = """
import atexit, pathlib

def application():
    atexit.register(pathlib.Path("ended").touch)

    async def answer(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"up"})

    return answer
"""


def answers(url):
    try:
        return fetch(url)
    except OSError:
        return False


def test_a_site_that_cannot_load_ends_the_server_with_the_cause():
    broken = os.environ | {"MAIL_CONCURRENCY": "several"}
    ran = subprocess.run(
        [*SERVE, f"--port={free_port()}"], env=broken, capture_output=True, text=True, timeout=120
    )
    assert (ran.returncode != 0, "several" in ran.stderr) == (True, True)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stopped_process_runs_its_exit_hooks(tmp_path, workers):
    (tmp_path / "small.py").write_text(NOTES_ITS_END)
    options = [f"--port={(port := free_port())}", f"--workers={workers}", "small:application"]
    with subprocess.Popen([*SERVE, *options], cwd=tmp_path) as server:
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/"))
        finally:
            server.terminate()
    assert (tmp_path / "ended").exists()


def test_a_port_that_another_server_has_is_not_shared():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        port = other.getsockname()[1]
        ran = subprocess.run([*SERVE, f"--port={port}"], capture_output=True, timeout=120)
    assert (ran.returncode != 0, b"in use" in ran.stderr) == (True, True)


def test_no_path_is_logged_even_at_the_finest_level():
    port, finest = free_port(), os.environ | {"LOG_LEVEL": "DEBUG", "SECRET_KEY": "sample"}
    with subprocess.Popen(
        [*SERVE, f"--port={port}", "--workers=1"], env=finest, stdout=PIPE, stderr=STDOUT, text=True
    ) as server:
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/healthz?personal-link"))
        finally:
            server.terminate()
        assert "personal-link" not in server.stdout.read()


@pytest.mark.skipif(sys.platform != "linux" or psutil.cpu_count() < 2, reason="needs two cores")
def test_processes_divide_the_cores_and_a_new_one_gets_those_of_the_one_that_died(tmp_path):
    (tmp_path / "small.py").write_text(NOTES_ITS_END)
    options = [f"--port={free_port()}", "--workers=2", "small:application"]
    cores = sorted(os.sched_getaffinity(0))

    def divided(gone=None):
        children = psutil.Process(server.pid).children()
        bound = [each for each in children if each != gone and each.cpu_affinity() != cores]
        return sorted(each.cpu_affinity() for each in bound) == [cores[::2], cores[1::2]] and bound

    with subprocess.Popen([*SERVE, *options], cwd=tmp_path) as server:
        try:
            first, _ = wait_until(divided)
            first.kill()
            assert wait_until(lambda: divided(gone=first))
        finally:
            server.terminate()
