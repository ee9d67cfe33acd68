"""A stack: its home, its local servers and the environment that points the site at them."""

import os
from pathlib import Path

from config.stack.home import Home
from config.stack.ports import LOOPBACK
from config.stack.servers import SERVERS, Server
from config.stack.supervisor import Supervisor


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
    def web_port(self) -> int:
        return int(self.home.settings.get("LEVELING_PORT", 8000))

    def environment(self) -> dict[str, str]:
        return {
            "WEB_URL": f"http://{LOOPBACK}:{self.web_port}",
            **{server.variable: server.url() for server in self.servers},
            "SECRET_KEY": self.home.secrets["django"],
            "METRICS_TOKEN": self.home.secrets["metrics"],
            **self.home.settings,
        }

    def launch(self, *others: str) -> None:
        """Start the supervisor, knowing the servers and these other programs."""
        self.home.save()
        names = [name for server in self.servers for name in (*server.helpers, server.name)]
        self.supervisor.launch([*names, *others])

    def start_servers(self, *servers: Server) -> None:
        for server in servers:
            for name, program in server.prepare().items():
                self.supervisor.define(name, program)
                self.supervisor.start(name)
        for server in servers:
            self.supervisor.wait(server.name, server.ready)
