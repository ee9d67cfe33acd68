"""promtool, which conda-forge's build of Prometheus leaves out: the machine's own, or Debian's."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from config.stack.packages import cache_folder


def find_promtool():
    kept = cache_folder() / "promtool"
    if found := shutil.which("promtool") or shutil.which(kept):
        return found
    assert shutil.which("apt-get"), "Put promtool, which comes with Prometheus, on PATH."
    with tempfile.TemporaryDirectory() as folder:
        # With package lists of its own, apt needs no root and changes nothing on the machine.
        lists = Path(folder, "lists")
        (lists / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={folder}"]
        subprocess.run([*apt, "update"], check=True)
        # Since Debian 13 it is a package of its own.
        for package in ("promtool", "prometheus"):
            if subprocess.run([*apt, "download", package], cwd=folder).returncode == 0:
                break
        (archive,) = Path(folder).glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        kept.parent.mkdir(parents=True, exist_ok=True)
        return shutil.move(Path(folder, "usr/bin/promtool"), kept)
