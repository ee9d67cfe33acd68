import json
import re
import subprocess
from pathlib import Path

import pytest
from django.utils.text import slugify

from tests.support.commands import declare_call
from tests.support.promtool import find_promtool

ROOT = Path(__file__).resolve().parents[3]
RULES = ROOT / "config/deploy/alerts.yml"
PANELS = json.loads((ROOT / "config/deploy/grafana.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


@pytest.fixture(scope="module")
def promtool():
    program = find_promtool()

    def run(*arguments, **options):
        command = [program, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture
def exposition(client, configure):
    configure(METRICS_TOKEN="token")
    declare_call(print)
    return client.get("/metrics", headers={"Authorization": "Bearer token"}).text


def test_the_metrics_follow_the_conventions(promtool, exposition):
    promtool("check", "metrics", input=exposition)


def test_the_rules_fire_when_they_should_and_only_then(promtool):
    promtool("test", "rules", RULES.with_name("alerts.test.yml"))


def test_the_dashboards_queries_parse(promtool, tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in QUERIES]
    rules = [{"record": f"query_{n}", "expr": query} for n, query in enumerate(queries)]
    (tmp_path / "rules.json").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.json")


def test_rules_and_dashboard_use_only_metrics_that_exist(exposition):
    used = set(re.findall(r"(?<!:)\bleveling_\w+", RULES.read_text() + " ".join(QUERIES)))
    assert used <= set(re.findall(r"leveling_\w+", exposition))
    assert 'le="0.3"' in exposition


def test_each_rule_links_to_a_section_of_the_runbook():
    headings = re.findall("^## (.*)", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert set(re.findall("runbook/#(.*)", RULES.read_text())) <= set(map(slugify, headings))
