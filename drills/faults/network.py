"""Faults between the site and a server that is well."""

from functools import partial

from drills.faults.base import Scene, fault
from drills.rig.proxy import Proxy


def proxy_of(server: str, scene: Scene) -> Proxy:
    return scene.random.choice([p for name, p in scene.rig.proxies.items() if server in name])


def cut(server: str, scene: Scene) -> None:
    proxy = proxy_of(server, scene)
    for _ in range(3):
        proxy.cut()
        scene.last(0.2, 1)


def black_hole(server: str, scene: Scene) -> None:
    """Afterwards the connections are either gone, or deliver late what they had swallowed."""
    proxy = proxy_of(server, scene)
    proxy.swallow()
    scene.last(4, 12)
    if scene.random.random() < 0.5:
        proxy.cut()
    proxy.heal()


for server in ("postgres", "rabbitmq", "redis"):
    for name, inject in (("cut", cut), ("black-hole", black_hole)):
        fault(f"{name}-{server}", server, cuts_calls=server == "postgres")(partial(inject, server))
