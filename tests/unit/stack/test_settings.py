import os
import secrets
import subprocess
import sys

from config.stack.stack import Stack
from tests.support.site import ROOT


def manage(*arguments, **environment):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True
    )


def test_an_https_site_passes_the_deployment_checks():
    https = {"WEB_URL": "https://shop.example.com", "SECRET_KEY": secrets.token_urlsafe(50)}
    result = manage("check", "--deploy", "--fail-level=WARNING", **https)
    assert result.returncode == 0, result.stderr


def test_there_is_no_default_secret_key():
    code = "from django.core import signing; signing.dumps(1)"
    assert (
        "SECRET_KEY setting must not be empty" in manage("shell", "-c", code, SECRET_KEY="").stderr
    )


def test_a_url_that_is_set_replaces_its_server(tmp_path):
    stack = Stack(tmp_path)
    stack.remember({"EMAIL_URL": "smtp://mail.example.com:25", "PATH": "/bin"})
    assert stack.environment()["EMAIL_URL"] == "smtp://mail.example.com:25"
    assert stack.server_names == ["postgres", "redis", "epmd", "rabbitmq"]


def test_the_stacks_own_urls_echoed_by_a_shell_replace_nothing(tmp_path):
    stack = Stack(tmp_path)
    stack.remember({**stack.environment(), "LEVELING_PORT": "8123"})
    assert stack.home.settings == {"LEVELING_PORT": "8123"}
    assert stack.environment()["WEB_URL"] == "http://127.0.0.1:8123"
