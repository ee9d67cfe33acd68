import pytest

from leveling import ABSENT
from leveling.testing import drain
from tests.support.commands import declare, declare_batch, declare_call, submit, written

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("declaring", [declare, declare_batch])
def test_twice_passes_a_handler_that_only_writes_to_the_database(declaring):
    submit(declaring(), "a")
    assert (drain(twice=True), written()) == (1, ["a"])


def test_twice_finds_an_effect_that_escapes_the_transaction():
    mails = []
    submit(declare(lambda job: mails.append(job.key)), "a")
    drain(twice=True)
    assert mails == ["a", "a"]


@pytest.mark.parametrize(("answer", "sent"), [("found", 1), (None, 1), (ABSENT, 2)])
def test_twice_finds_a_reconciler_that_denies_a_call_that_was_made(answer, sent):
    mails = []
    declared = declare_call(lambda job: mails.append(job.key))
    declared.reconcile(lambda job: answer)
    submit(declared, "a")
    drain(twice=True)
    assert len(mails) == sent
