import signal
import time
from argparse import ArgumentParser, Namespace

from config.stack import lifecycle
from config.stack.servers import Mailpit
from config.stack.stack import Stack

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-d", "--detach", action="store_true", help="return once it is ready")


def run(stack: Stack, options: Namespace) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt_once)
    with stack.home.exclusively():
        if stack.supervisor.daemon():
            print(
                f"Leveling is already up. Stop it first to change a setting.\n\n{directory(stack)}"
            )
            return
        print("Starting ...", flush=True)
        lifecycle.start(stack)
    print(f"Leveling is up.\n\n{directory(stack)}\n", flush=True)
    if options.detach:
        print("The verb `down` stops it and keeps the data.")
        return
    try:
        print("Ctrl-C stops it and keeps the data.", flush=True)
        while stack.supervisor.daemon():
            time.sleep(0.5)
    except KeyboardInterrupt:
        lifecycle.stop(stack)


def interrupt_once(*_: object) -> None:
    """A second Ctrl-C must not cut short the stopping that the first began."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def directory(stack: Stack) -> str:
    web, secrets = stack.environment()["WEB_URL"], stack.home.secrets
    rows = {name: web + text for name, text in stack.home.samples.items()}
    login = f"admin / {secrets['admin']}" if stack.database_is_local else "run createsuperuser"
    rows["Admin"] = f"{web}/admin/  ({login})"
    rows["API"] = f"{web}/api/docs"
    if mailpit := stack.server(Mailpit):
        rows["Mailbox"] = mailpit.page_url()
    rows["Flower"] = f"{stack.flower_url}  (admin / {secrets['flower']})"
    rows["Logs"] = str(stack.home.folder("logs"))
    return "\n".join(f"  {name:<9}{text}" for name, text in rows.items())
