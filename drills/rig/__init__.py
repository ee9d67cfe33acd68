"""The stacks that drills run on. Everything listens on loopback, under the drill's supervisor."""

from drills.rig.cluster import Cluster
from drills.rig.single import Rig

__all__ = ["Cluster", "Rig"]
