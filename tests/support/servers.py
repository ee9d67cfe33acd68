"""The servers of one test run. Their URLs are known at once; each starts when first needed."""

import itertools
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from config.stack.servers import Postgres, RabbitMQ, Redis
from config.stack.stack import Stack


class Servers:
    def __init__(self):
        self.folder = Path(tempfile.gettempdir()) / f"leveling-test-{secrets.token_hex(6)}"
        self.stack = Stack(self.folder / "servers")
        self._janitor = None
        self.postgres = Postgres(self.stack.home)
        self.redis = Redis(self.stack.home)
        self.rabbitmq = RabbitMQ(self.stack.home)
        self._numbers = itertools.count(1)

    def environment(self):
        return {**self.stack.environment(), "DATABASE_URL": self.postgres.url("test")}

    def start(self, *servers):
        if not self.stack.supervisor.daemon():
            self.new_home("servers")
            self.stack.launch()
        running = self.stack.supervisor.pids()
        self.stack.start_servers(*(server for server in servers if server.name not in running))
        self.stack.wait_for(*servers)

    def new_home(self, name):
        """A place for a stack, which is stopped and deleted however the test run ends."""
        if not self._janitor:
            self.folder.mkdir(mode=0o700)
            self._janitor = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("janitor.py"), self.folder],
                stdin=subprocess.PIPE,
                start_new_session=True,
            )
        return self.folder / name

    def fresh_urls(self):
        """An empty database, virtual host and Redis database, for one site."""
        self.start(self.postgres, self.redis, self.rabbitmq)
        number = next(self._numbers)
        name = f"site{number}"
        with psycopg.connect(self.postgres.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        self.rabbitmq.control("add_vhost", name)
        self.rabbitmq.control("set_permissions", "-p", name, "leveling", ".*", ".*", ".*")
        return {
            "DATABASE_URL": self.postgres.url(name),
            "CELERY_BROKER_URL": self.rabbitmq.url(name),
            "REDIS_URL": self.redis.url(number),
        }

    def remove(self):
        if self._janitor:
            self._janitor.communicate()


SERVERS = Servers()
