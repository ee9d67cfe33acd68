"""A cap on memory and time, under which input that is past a limit must still be refused."""

import resource
import signal
from contextlib import contextmanager

import psutil


class OutOfTime(BaseException):
    """Not an Exception, so that the code under test cannot take it for bad input."""


@contextmanager
def capped(megabytes=600, seconds=15):
    """The time is this process's CPU time, which a busy machine does not stretch."""

    def stop(*_):
        raise OutOfTime

    memory, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, stop)
    most = psutil.Process().memory_info().vms + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (most, memory[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, memory)
        signal.signal(signal.SIGPROF, handler)
