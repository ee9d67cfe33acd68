from tests.support import wait_until

EXTRA = "worker-low-2"
SUBMIT = """
from leveling import Submission
from tests.acceptance.stack.slow.commands import Nap, nap
nap.submit_many(Submission(Nap(seconds=0.5), key=str(number)) for number in range(400))
"""


def test_pools_follow_the_workers_wanted_up_and_down(start_site):
    site = start_site(
        LEVELING_SETTINGS="tests.acceptance.stack.slow.settings",
        WORKERS_LOW=1,
        WORKERS_EXTRA_POOLS=1,
        WORKERS_FALL_SECONDS=5,
    )
    assert EXTRA not in site.pids()

    site.shell(SUBMIT)
    wait_until(
        lambda: EXTRA in site.pids() and "succeeded" in site.log(EXTRA), "an extra pool to work"
    )

    site.run("pause", "test.nap")
    wait_until(lambda: EXTRA not in site.pids(), "the extra pool to stop")
    assert site.log(EXTRA).count("ready.") == site.log(EXTRA).count("Warm shutdown") == 1
    assert "worker-low" in site.pids()
