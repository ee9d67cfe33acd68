from hypothesis import given
from hypothesis import strategies as st

from config.stack.processes import Pool
from config.stack.scaling import Scale


def follow(wanted_each_second, running=0):
    scale = Scale(Pool("normal", size=3, extras=3), fall_seconds=60, running=running, now=0)
    return [scale.follow(wanted, now) for now, wanted in enumerate(wanted_each_second, 1)]


def test_the_standing_pool_serves_up_to_its_size():
    assert set(follow([0, 3] * 10 + [3] * 10)) == {0}


def test_a_lasting_need_adds_whole_pools_up_to_the_cap():
    assert follow([4] * 5)[-1] == 1
    assert follow([7] * 5)[-1] == 2
    assert follow([1000] * 5)[-1] == 3


def test_a_passing_peak_adds_nothing():
    assert set(follow([1, 12, 12, 1, 1, 12, 1])) == {0}


def test_pools_stay_until_a_minute_after_the_need_ended():
    extras = follow([7] * 10 + [1] * 70)
    assert set(extras[10:70]) == {2}
    assert extras[-1] == 0


def test_a_restarted_scaler_keeps_the_pools_it_finds_for_a_minute():
    extras = follow([1] * 62, running=2)
    assert (extras[58], extras[-1]) == (2, 0)


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(1, 40)), max_size=12))
def test_no_pool_stops_within_a_minute_of_starting(spells):
    extras = [0, *follow([wanted for wanted, seconds in spells for _ in range(seconds)])]
    for second in range(1, len(extras)):
        if extras[second] > extras[second - 1]:
            assert min(extras[second : second + 60]) == extras[second]
