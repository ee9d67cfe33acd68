from argparse import Namespace

from config.stack import lifecycle
from config.stack.stack import Stack


def run(stack: Stack, options: Namespace) -> None:
    if stack.home.exists():
        with stack.home.exclusively():
            lifecycle.stop(stack)
    print("Leveling is down.")
