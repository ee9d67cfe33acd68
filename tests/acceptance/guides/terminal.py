import os
import subprocess
import sys
from pathlib import Path

from config.stack.servers import Postgres
from config.stack.stack import Stack
from tests.support.site import ROOT


class Terminal:
    """A reader's shell, in a folder that stands for the checkout."""

    def __init__(self, site, folder):
        self.folder = folder
        for name in ("dev", "manage.py", "apps", "config"):
            (folder / name).symlink_to(ROOT / name)
        programs = [str(Path(sys.executable).parent), Postgres(Stack(site.home).home).search_path]
        self.environment = site.environment | {"PATH": os.pathsep.join(programs)}
        for inherited in ("PYTHONPATH", "DJANGO_SETTINGS_MODULE"):
            self.environment.pop(inherited, None)

    def run(self, script, input=""):
        """Returns what it printed. It stops at a command that fails, and so does the test."""
        done = subprocess.run(**self.shell(script), input=input, capture_output=True)
        assert done.returncode == 0, script + done.stdout + done.stderr
        return done.stdout

    def shell(self, script):
        command = ["bash", "-ec", script]
        return {"args": command, "cwd": self.folder, "env": self.environment, "text": True}
