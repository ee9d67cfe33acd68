"""The servers of one test run. Their URLs are known at once; each starts when first needed."""

import itertools
import secrets
import shutil
import tempfile
from pathlib import Path

import psycopg

from config.stack.servers import Postgres, RabbitMQ, Redis
from config.stack.stack import Stack


class Servers:
    def __init__(self):
        self.stack = Stack(Path(tempfile.gettempdir()) / f"leveling-test-{secrets.token_hex(6)}")
        self.postgres = Postgres(self.stack.home)
        self.redis = Redis(self.stack.home)
        self.rabbitmq = RabbitMQ(self.stack.home)
        self._numbers = itertools.count(1)

    def environment(self):
        return {**self.stack.environment(), "DATABASE_URL": self.postgres.url("test")}

    def start(self, *servers):
        if not self.stack.supervisor.daemon():
            self.stack.launch()
        running = self.stack.supervisor.pids()
        self.stack.start_servers(*(server for server in servers if server.name not in running))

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
        self.stack.supervisor.shut_down()
        shutil.rmtree(self.stack.home.path, ignore_errors=True)


SERVERS = Servers()
