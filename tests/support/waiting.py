import time


def wait_until(condition, what=None, *, timeout=90):
    """Return the first true value of `condition()`. The timeout is generous, for busy machines."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or condition}; last got {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value
