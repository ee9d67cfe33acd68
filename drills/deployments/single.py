"""One of each process and server, with a proxy in front of each server."""

import json
import os
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import psycopg

from config.stack.errors import StackError
from config.stack.home import Home
from config.stack.ports import LOOPBACK, answers, free_port
from config.stack.program import Program
from config.stack.servers import Postgres, RabbitMQ, Redis, Server
from config.stack.supervisor import Supervisor
from drills.builds import Build
from drills.deployments.proxy import Proxy
from tests.support.providers import SmtpServer, events

POOLS = {"high": 2, "normal": 3, "low": 2}
MAIL_PER_SECOND, MAIL_CONCURRENCY = 18, 4


class Deployment:
    machines: tuple[str, ...] = ("a",)
    max_connections = 100

    def __init__(self, folder: Path, build: Build, provider: SmtpServer) -> None:
        self.home, self.build, self.provider = Home(folder), build, provider
        self.supervisor = Supervisor(self.home)
        self.postgres, self.redis = Postgres(self.home), Redis(self.home)
        self.brokers = self._brokers()
        for broker in self.brokers:
            broker.with_api = False
        self.proxies = {
            server.name: Proxy(server.port, list(self.home.ports.values()))
            for server in (self.postgres, self.redis, *self.brokers)
        }
        self.web_ports = {machine: self.reserve(f"web-{machine}") for machine in self.machines}
        self.release = 1
        self._changed: dict[str, dict[str, str]] = defaultdict(dict)
        self.arguments = dict(
            each for machine in self.machines for each in self._arguments(machine).items()
        )

    def start(self, pupils: int) -> dict[str, Any]:
        """Returns the sample data, once the site takes requests."""
        servers = self._servers()
        self.home.save()
        self.supervisor.launch([*servers, *self.arguments])
        for name, program in servers.items():
            self.supervisor.define(name, program)
        self._start_servers()
        self.manage("migrate")
        seeded = json.loads(self.run_script("seed", pupils))
        self._await_brokers()
        for name in self.arguments:
            self.define(name)
            self.supervisor.start(name)
        self.await_web()
        everyone = len(self.arguments) - len(self.web_ports)
        self.supervisor.wait("monitor-a", lambda: self.count("leveling_process") >= everyone)
        return seeded

    def await_web(self) -> None:
        for machine, port in self.web_ports.items():
            url = f"http://{LOOPBACK}:{port}/readyz"
            self.supervisor.wait(f"web-{machine}", partial(answers, url))

    def stop(self) -> None:
        if daemon := self.supervisor.daemon():
            daemon.suspend()
            kill_tree(daemon)
        self.supervisor.shut_down()

    def processes_of(self, machine: str) -> list[str]:
        return [name for name in self.arguments if name.endswith(f"-{machine}")]

    def named(self, kind: str) -> list[str]:
        return [name for name in self.arguments if name.startswith(kind)]

    def process(self, name: str) -> psutil.Process:
        """Only ever one that this deployment's supervisor started."""
        return psutil.Process(self.supervisor.pids()[name])

    def define(self, name: str, **changes: str) -> None:
        """Takes effect when the process next starts."""
        self._changed[name].update(changes)
        argv = [self.build.python, "-m", *self.arguments[name]]
        environment = self._environment() | self._changed[name]
        self.supervisor.define(name, Program(argv, str(self.home.path), environment))

    def connect(self) -> psycopg.Connection[Any]:
        """Straight to the server, past the proxy."""
        return psycopg.connect(self.postgres.url(), autocommit=True, connect_timeout=10)

    def sql(self, statement: str, *parameters: Any) -> list[Any]:
        with self.connect() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def count(self, rows: str) -> int:
        return self.sql(f"SELECT count(*) FROM {rows}")[0][0]

    def manage(self, *arguments: str, input: str = "") -> str:
        result = subprocess.run(
            [self.build.python, "-m", "django", *arguments],
            env={**os.environ, **self._environment()},
            cwd=self.home.path,
            input=input,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise StackError(f"{arguments[0]} failed:\n{result.stderr[-2000:]}")
        return result.stdout

    def follow(self, *arguments: str) -> subprocess.Popen[str]:
        """Start a management command that goes on printing."""
        return subprocess.Popen(
            [self.build.python, "-u", "-m", "django", *arguments],
            env={**os.environ, **self._environment()},
            cwd=self.home.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def run_script(self, name: str, *arguments: int, input: str = "") -> str:
        code = f"from drills.site import {name}; {name}.main(*{arguments})"
        return self.manage("shell", "--no-imports", "--command", code, input=input)

    def reserve(self, name: str) -> int:
        return self.home.ports.setdefault(name, free_port(besides=self.home.ports.values()))

    def _brokers(self) -> list[RabbitMQ]:
        return [RabbitMQ(self.home)]

    def _servers(self) -> dict[str, Program]:
        programs = self.redis.prepare() | self.postgres.prepare()
        database = programs["postgres"]
        # Few enough that a fault can use them up quickly.
        argv = [*database.argv, f"--max_connections={self.max_connections}"]
        for broker in self.brokers:
            programs |= broker.prepare()
        return programs | {"postgres": replace(database, argv=argv)}

    def _start_servers(self) -> None:
        for name in ("epmd", *self.proxies):
            self.supervisor.start(name)
        self.supervisor.wait("postgres", self.postgres.ready)

    def _await_brokers(self) -> None:
        for broker in self.brokers:
            self.supervisor.wait(broker.name, broker.ready)

    def _arguments(self, machine: str) -> dict[str, list[str]]:
        port = self.web_ports[machine]
        return {
            f"web-{machine}": ["config.serve", f"--host={LOOPBACK}", f"--port={port}"],
            f"relay-{machine}": ["django", "relay"],
            f"monitor-{machine}": ["django", "monitor"],
            **{
                f"worker-{queue}-{machine}": ["django", "worker", queue, f"--concurrency={size}"]
                for queue, size in POOLS.items()
            },
        }

    def _proxied(self, server: Server) -> str:
        return server.url().replace(f":{server.port}/", f":{self.proxies[server.name].port}/")

    def _environment(self) -> dict[str, str]:
        return {
            "PYTHONPATH": self.build.import_path,
            "DJANGO_SETTINGS_MODULE": "drills.site.settings",
            "DRILL_RELEASE": str(self.release),
            "SECRET_KEY": self.home.secrets["django"],
            "WEB_URL": f"http://{LOOPBACK}:{self.web_ports['a']}",
            "DATABASE_URL": self._proxied(self.postgres),
            "REDIS_URL": self._proxied(self.redis),
            "CELERY_BROKER_URL": ";".join(map(self._proxied, self.brokers)),
            "EMAIL_URL": self.provider.url,
            "MAIL_PER_SECOND": str(MAIL_PER_SECOND),
            "MAIL_CONCURRENCY": str(MAIL_CONCURRENCY),
            "ANYMAIL_WEBHOOK_SECRET": events.PASSWORD,
            "WEBHOOK_ALLOWED_NETWORKS": LOOPBACK,
            "WEB_WORKERS": "1",
            "UVICORN_WORKERS": "1",  # its name in 0.1.0, which the upgrade drill runs
            # Whatever the shell names, a drill sends no alert and no trace anywhere.
            **{name: "" for name in os.environ if name.startswith(("ALERT_", "OTEL_", "ORIGIN_"))},
        }


def tree(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def kill_tree(process: psutil.Process) -> None:
    for each in tree(process):
        with suppress(psutil.NoSuchProcess):
            each.kill()
