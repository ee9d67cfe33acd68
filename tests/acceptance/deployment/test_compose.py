"""No Docker engine is needed: Compose reads the file, and its commands run as plain processes."""

import json
import re
import secrets
import shutil
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from config.stack.packages import Package
from config.stack.ports import answers, free_port
from tests.acceptance.deployment.edge import run_edge
from tests.acceptance.stack.helpers import new_order
from tests.support import wait_until
from tests.support.pages import Page
from tests.support.providers import SmtpServer
from tests.support.site import ROOT

COMPOSE = Package("docker-compose", "docker-compose", "leave out these tests")
SECRETS = ["SECRET_KEY", "ORIGIN_SECRET", "METRICS_TOKEN"]
SECRETS += ["POSTGRES_PASSWORD", "RABBITMQ_PASSWORD", "REDIS_PASSWORD"]
SETTINGS = {name: secrets.token_hex(32) for name in SECRETS} | {
    "SITE_HOST": "shop.example.com",
    "MAIL_FROM": "shop@example.com",
    "EMAIL_URL": "smtp://mail.example.com:25",
}


def compose_config(settings):
    command = ["docker-compose", "--env-file=/dev/null", "config", "--format=json"]
    environment = {"PATH": COMPOSE.search_path(), **settings}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def services(**settings):
    result = compose_config(SETTINGS | settings)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    assert f"required variable {name}" in compose_config(SETTINGS | {name: ""}).stderr


def test_only_the_edge_is_published():
    assert [name for name, service in services().items() if service.get("ports")] == ["edge"]


def test_the_guide_sets_all_that_compose_needs_and_names_its_services(tmp_path):
    make_settings, commands = Page("deployment.md").blocks("sh")
    subprocess.run(["sh", "-ec", make_settings], cwd=tmp_path, check=True)
    composed = subprocess.check_output(
        ["docker-compose", f"--env-file={tmp_path / '.env'}", "config", "--services"],
        cwd=ROOT,
        env={"PATH": COMPOSE.search_path()},
        text=True,
    )
    named = set(re.findall(r"(?:exec|--scale) ([\w-]+)", commands))
    assert named and named <= set(composed.split())


@pytest.fixture
def image(install, uv, tmp_path):
    """What the Dockerfile builds: the site's dependencies, and the files that it copies."""
    scripts = install(f"leveling[site] @ {ROOT.as_uri()}")
    uv("pip", "uninstall", "--python", scripts.parent, "leveling")
    app = tmp_path / "app"
    for folder in ("apps", "config"):
        shutil.copytree(ROOT / folder, app / folder)
    shutil.copy(ROOT / "manage.py", app)
    return app, {"PATH": str(scripts), "PYTHONPATH": f"{app}:{app / 'apps'}"}


def test_the_composed_commands_take_an_order_through_the_edge(image, servers, tmp_path):
    app, environment = image
    port = free_port()
    with ExitStack() as running:
        smtp = running.enter_context(SmtpServer())
        composed = services(EMAIL_URL=smtp.url)
        environment |= composed["web"]["environment"] | servers.fresh_urls()
        inside = {"cwd": app, "env": environment, "text": True}
        manage = ["python", "manage.py"]
        subprocess.run(composed["migrate"]["command"], check=True, **inside)
        subprocess.run([*manage, "check", "--deploy", "--fail-level=WARNING"], check=True, **inside)
        code = "from orders.samples import create_shop; print(create_shop()[1])"
        key = subprocess.check_output([*manage, "shell", "-v0", "-c", code], **inside).strip()

        def healthy(name):
            return subprocess.call(composed[name]["healthcheck"]["test"][1:], **inside) == 0

        assert not healthy("relay")
        # Given twice, an option takes its last value.
        composed["web"]["command"] += ["--host=127.0.0.1", f"--port={port}"]
        processes = {}
        for name in ("web", "relay", "monitor", "worker-high", "worker-normal", "worker-low"):
            processes[name] = running.enter_context(
                subprocess.Popen(composed[name]["command"], **inside)
            )
            running.callback(processes[name].terminate)
        origin = f"http://127.0.0.1:{port}"
        wait_until(lambda: answers(f"{origin}/readyz"), "the site to be ready")
        settings = composed["edge"]["environment"] | {"EDGE_ORIGIN": f"127.0.0.1:{port}"}
        edge = running.enter_context(run_edge(tmp_path, **settings))

        order, headers = new_order(key)
        for shown in ({}, {"X-Origin-Secret": ""}, {"X-Origin-Secret": "wrong"}):
            direct = httpx.post(
                f"{origin}/api/orders", json=order, headers=headers | shown, trust_env=False
            )
            assert direct.status_code == 403
        assert edge.post("/api/orders", json=order, headers=headers).status_code == 202
        wait_until(lambda: smtp.accepted, "the confirmation")

        wait_until(lambda: all(map(healthy, ["relay", "monitor", "worker-low"])), "health")

        login = edge.get("/admin/login/")
        assert "Secure" in login.headers["Set-Cookie"]
        assert "max-age=31536000" in login.headers["Strict-Transport-Security"]
    assert {name: process.returncode for name, process in processes.items()} == dict.fromkeys(
        processes, 0
    )
