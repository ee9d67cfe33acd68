from leveling.models.control import Action, Control
from leveling.models.dead_letter import DeadLetter, Replay
from leveling.models.failure import Failure
from leveling.models.operation import Operation
from leveling.models.outbox import OutboxEntry, Turn
from leveling.models.process import Process, Standing

__all__ = [
    "Action",
    "Control",
    "DeadLetter",
    "Failure",
    "Operation",
    "OutboxEntry",
    "Process",
    "Replay",
    "Standing",
    "Turn",
]
