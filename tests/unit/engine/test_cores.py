import multiprocessing
import os
import sys
import threading

import pytest

from leveling.processes.cores import PoolCores

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores"
)


def take_share(cores, together, seen):
    over = threading.Event()
    (thread := threading.Thread(target=over.wait)).start()

    def used():
        return sorted(os.sched_getaffinity(0) | os.sched_getaffinity(thread.native_id))

    with cores.own_share():
        during = used()
        together.wait(30)
    seen.put((during, used()))
    over.set()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_processes_of_a_pool_divide_the_cores_for_a_time_and_a_late_one_gets_all():
    everything, forking = sorted(os.sched_getaffinity(0)), multiprocessing.get_context("fork")
    cores, together, seen = PoolCores(), forking.Barrier(3), forking.Queue()
    cores.divide_among(2)
    children = [forking.Process(target=take_share, args=(cores, together, seen)) for _ in range(3)]
    for child in children:
        child.start()
    during, after = zip(*(seen.get(timeout=30) for _ in children), strict=True)
    for child in children:
        child.join()
    assert sorted(during) == sorted([everything[::2], everything[1::2], everything])
    assert list(after) == [everything] * 3
    assert sorted(os.sched_getaffinity(0)) == everything
