"""A mail provider that misbehaves."""

from drills.faults.base import Scene, fault
from tests.support.providers import HangUp, LoseReply, Refuse


@fault("slow-provider", "provider")
def slow_provider(scene: Scene) -> None:
    provider = scene.rig.provider
    usual, provider.delay = provider.delay, scene.random.uniform(1, 4)
    scene.last(5, 10)
    provider.delay = usual


@fault("lying-provider", "provider", cuts_calls=True)
def lying_provider(scene: Scene) -> None:
    """It hangs up after the final dot twice: once it has taken the mail, and once it has not."""
    scene.rig.provider.fail(LoseReply())
    scene.rig.provider.fail(HangUp(step="DOT"))
    scene.last()


@fault("provider-down", "provider")
def provider_down(scene: Scene) -> None:
    scene.rig.provider.fail(Refuse(421, step="MAIL"), times=None)
    scene.last(4, 8)
    scene.rig.provider.recover()
