import subprocess
import sys

import pytest

from tests.support.site import ROOT


@pytest.fixture(scope="session")
def uv():
    def run(*arguments):
        command = [sys.executable, "-m", "uv", "--quiet", "--system-certs", *map(str, arguments)]
        subprocess.run(command, cwd=ROOT, check=True)

    return run


@pytest.fixture(scope="session")
def install(uv, tmp_path_factory):
    """Install a requirement into a new environment, at the locked versions. Returns its bin/."""

    def install(*requirements, python=sys.executable, locked=True):
        venv = tmp_path_factory.mktemp("venv")
        uv("venv", "--python", python, venv)
        pins = ["--constraint", "requirements.lock"] if locked else []
        uv("pip", "install", "--python", venv, *pins, *requirements)
        return venv / "bin"

    return install
