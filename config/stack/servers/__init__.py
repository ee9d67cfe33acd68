"""The servers that the site needs. Setting a server's URL replaces it."""

from config.stack.servers.base import Server
from config.stack.servers.mailpit import Mailpit
from config.stack.servers.postgres import Postgres
from config.stack.servers.rabbitmq import RabbitMQ
from config.stack.servers.redis import Redis

SERVERS: tuple[type[Server], ...] = (Postgres, Redis, RabbitMQ, Mailpit)
