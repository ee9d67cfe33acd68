"""Turns a function that composes a mail into a command that sends it at most once."""

from collections.abc import Callable
from types import GenericAlias
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel

from leveling import Command, Dependency, Job, Reject, Skip, batch_command
from leveling.core import callables
from leveling.mail import conf, providers, sending, suppressions
from leveling.mail.frozen import FrozenMail, freeze, leave_out, recipients
from leveling.mail.message import InvalidMail, Mail

P = TypeVar("P", bound=BaseModel)

# A mail spends this many attempts on a recipient who is refused for now, then goes to the others.
ATTEMPTS_FOR_ALL = 5
# Of any provider. Its own limit applies too.
LARGEST_BATCH = 500

_settings = conf.read()
mail = Dependency("mail", per_second=_settings.rate_limit, concurrency=_settings.concurrency)


def mail_command(name: str, **options: Any) -> Callable[[Callable[[Job[P]], Mail]], Command[P]]:
    """Declare a mail. Takes the options of `command`.

    The function runs before every attempt, so it can raise Skip when the mail is no longer wanted.
    What it returned the first time is what every attempt sends.
    """

    def declare(compose: Callable[[Job[P]], Mail]) -> Command[P]:
        def send(jobs: list[Job[P]]) -> list[Any]:
            return sending.send(jobs)

        for fault in callables.faults("its function", compose, awaited=True):
            raise ValueError(f"Command {name!r}: {fault}.")
        hints = get_type_hints(compose)
        hints.pop("return", None)
        send.__annotations__ = {name: GenericAlias(list, hint) for name, hint in hints.items()}
        send.__module__, send.__doc__ = compose.__module__, compose.__doc__

        size = 1 if options.get("heartbeat") else LARGEST_BATCH
        declared = batch_command(name, dependency=mail, size=size, **options)(send)
        waits = min(ATTEMPTS_FOR_ALL, declared.attempts - 1)
        declared.prepare(lambda job: _prepare(job, callables.run_or_await(compose, job), waits))
        declared.reconcile(sending.reconcile)
        declared.hooks.batch_size = lambda: providers.current().batch_size
        declared.hooks.batch_key = sending.batch_key
        declared.hooks.identify = _identify
        declared.hooks.can_reconcile = lambda: providers.current().can_find
        declared.hooks.can_rule_out = lambda: providers.current().can_rule_out
        return declared

    return declare


def _prepare(job: Job[Any], composed: Mail, waits: int) -> dict[str, Any]:
    provider = providers.current()
    if job.prepared:
        frozen = job.prepared["letter"]
    else:
        try:
            frozen = freeze(composed, job.id, job.now, provider.sender)
        except InvalidMail as error:
            raise Reject(str(error)) from None
    if frozen["bulk"]:
        _leave_out_suppressed(frozen, job.tenant)
    provider.name_sender(frozen)
    frozen["skips_deferred"] = job.attempt > waits
    return sending.prepared(frozen, provider)


def _leave_out_suppressed(frozen: FrozenMail, tenant: str) -> None:
    everyone = recipients(frozen)
    suppressed = suppressions.among(everyone, tenant=tenant)
    if len(suppressed) == len(everyone):
        raise Skip(f"suppressed: {suppressed[frozen['to']]}")
    if suppressed:
        leave_out(frozen, suppressed)


def _identify(prepared: dict[str, Any], with_personal_data: bool) -> dict[str, str]:
    frozen = prepared["letter"]
    personal = {"To": frozen["to"], "Subject": frozen["subject"]} if with_personal_data else {}
    return personal | {"Message-ID": frozen["headers"]["Message-ID"]}
