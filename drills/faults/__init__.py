"""Everything that a drill can do to a stack."""

from drills.faults import cluster, network, processes, provider, servers, work
from drills.faults.base import FAULTS, Fault, Scene

__all__ = ["FAULTS", "Fault", "Scene"]
# Importing these registers their faults.
__all__ += ["cluster", "network", "processes", "provider", "servers", "work"]
