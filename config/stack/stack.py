"""A stack: its home, its local servers and the environment that points the site at them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from config.stack.home import Home
from config.stack.ports import LOOPBACK
from config.stack.servers import SERVERS, Server
from config.stack.supervisor import Supervisor

# What `up` remembers of its environment, so that later verbs see the site as its processes do.
REMEMBERED = re.compile(
    r"(DATABASE|CELERY_BROKER|REDIS|WEB)_URL|LEVELING_(PORT|SETTINGS)|SECRET_KEY\w*|METRICS_TOKEN"
    r"|ORIGIN_SECRET|TIME_ZONE|TRACE_URL|(EMAIL|MAIL|WORKERS|ALERT|OTEL)_\w+"
)

S = TypeVar("S", bound=Server)


class Stack:
    def __init__(self, path: Path) -> None:
        self.home = Home(path)
        self.supervisor = Supervisor(self.home)

    @classmethod
    def current(cls) -> "Stack":
        return cls(Path(os.environ.get("LEVELING_HOME") or ".local"))

    @property
    def servers(self) -> list[Server]:
        """The servers that no URL replaces."""
        return [kind(self.home) for kind in SERVERS if kind.variable not in self.home.settings]

    @property
    def server_names(self) -> list[str]:
        return [name for server in self.servers for name in (*server.helpers, server.name)]

    @property
    def database_is_local(self) -> bool:
        """Only a database on this machine is given a sample login and sample data."""
        return urlsplit(self.environment()["DATABASE_URL"]).hostname in (LOOPBACK, "localhost")

    @property
    def flower_url(self) -> str:
        return f"http://{LOOPBACK}:{self.home.ports['flower']}"

    @property
    def web_port(self) -> int:
        return int(self.home.settings.get("LEVELING_PORT", 8000))

    def server(self, kind: type[S]) -> S | None:
        return None if kind.variable in self.home.settings else kind(self.home)

    def environment(self) -> dict[str, str]:
        return {**self._generated(), **self.home.settings}

    def remember(self, environ: Mapping[str, str]) -> None:
        """Take the user's settings. A shell that ran `eval $(./dev env)` only echoes our own."""
        own = self._generated()
        self.home.settings = {
            name: value
            for name, value in environ.items()
            if REMEMBERED.fullmatch(name) and value and value != own.get(name)
        }

    def _generated(self) -> dict[str, str]:
        return {
            "WEB_URL": f"http://{LOOPBACK}:{self.web_port}",
            **{kind.variable: kind(self.home).url() for kind in SERVERS},
            "SECRET_KEY": self.home.secrets["django"],
            "METRICS_TOKEN": self.home.secrets["metrics"],
        }

    def launch(self, *others: str) -> None:
        """Start the supervisor, knowing the servers and these other programs."""
        self.home.save()
        self.supervisor.launch([*self.server_names, *others])

    def start_servers(self, *servers: Server) -> None:
        for server in servers:
            for name, program in server.prepare().items():
                self.supervisor.define(name, program)
                self.supervisor.start(name)

    def wait_for(self, *servers: Server) -> None:
        for server in servers:
            self.supervisor.wait(server.name, server.ready)
