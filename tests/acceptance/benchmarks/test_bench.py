import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from tests.support import apt

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
SMALL = ["--only", "leveling", "--rounds", "1", "--count", "200", "--seconds", "0.2"]


def bench(program, folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "LEVELING_PORT"}
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "apps")])
    command = [sys.executable, program, *arguments, *SMALL, "--out", folder]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (folder / "results.json").exists(), ran.stdout + ran.stderr
    return ran.returncode, json.loads((folder / "results.json").read_text())


def test_the_benchmark_measures_the_product_and_draws_a_chart(tmp_path):
    if not shutil.which("wrk"):
        apt.install("wrk")
    status, results = bench(ROOT / "dev", tmp_path, "bench", "drain", "mail", "receipt", "polled")

    assert (status, results["failures"]) == (0, [])
    assert results["summary"]["drain"]["leveling"]["count"] == 200
    assert {"mail", "receipt p99", "accept, with polls"} <= results["summary"].keys()
    assert (
        "Mails sent, per second" in ElementTree.parse(tmp_path / "results.svg").getroot().itertext()
    )


def test_a_run_with_one_wrong_profile_fails_and_gives_no_figure(tmp_path):
    status, results = bench(HERE / "spoiling.py", tmp_path, "drain")

    assert (status, results["runs"]) == (1, [])
    assert results["failures"] == [
        "leveling, drain, round 1: right marks with right profiles: 199, and not 200"
    ]
