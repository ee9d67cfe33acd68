"""Installs server programs from conda-forge, once per user."""

import asyncio
import fcntl
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from config.stack.errors import StackError


@dataclass(frozen=True)
class Package:
    spec: str
    program: str
    otherwise: str

    def search_path(self) -> str:
        """A PATH that holds the program: conda-forge's build, or else the machine's own."""
        prefix = cache_folder() / re.sub(r"\W+", "-", self.spec).strip("-")
        inherited = os.environ.get("PATH", os.defpath)
        try:
            install_once(self.spec, prefix)
        except StackError as error:
            if shutil.which(self.program):
                print(f"{error} Using {self.program} from PATH.", file=sys.stderr)
                return inherited
            raise StackError(f"{error} Put {self.program} on PATH, or {self.otherwise}.") from error
        return f"{prefix / 'bin'}{os.pathsep}{inherited}"


def cache_folder() -> Path:
    if chosen := os.environ.get("LEVELING_PROGRAMS"):
        return Path(chosen).resolve()
    if os.geteuid() == 0:
        # PostgreSQL runs as nobody, who cannot reach into root's home.
        return Path("/var/cache/leveling")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "leveling"


def install_once(spec: str, prefix: Path) -> None:
    done = prefix / ".installed"
    if done.exists():
        return
    umask = os.umask(0o022)
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with (prefix / ".installing").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                print(f"Installing {spec} from conda-forge ...", file=sys.stderr)
                asyncio.run(install(spec, prefix))
                done.touch()
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split()).rstrip(".")
        raise StackError(f"Could not install {spec} from conda-forge: {cause}.") from error
    finally:
        os.umask(umask)


async def install(spec: str, prefix: Path) -> None:
    import rattler  # slow to load, and needed once

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)
