import threading
import time
from itertools import count

import pytest

from screennet.threads import in_parallel, using_cores


@pytest.mark.parametrize("outer", [1, 2, 4])
def test_nested_maps_fill_the_cores_and_keep_their_order(outer):
    together = threading.Barrier(4, timeout=20)

    def inner(first):
        return in_parallel(lambda n: (together.wait(), first + n)[1], range(4 // outer))

    with using_cores(4):
        # A helper that finds no item gives its core back a moment later.
        found = in_parallel(lambda n: (time.sleep(0.2), inner(10 * n))[1], range(outer))
    assert found == [[10 * a + b for b in range(4 // outer)] for a in range(outer)]


@pytest.mark.parametrize(("cores", "most", "held"), [(3, None, 3), (8, 2, 2), (1, None, 1)])
def test_an_item_is_drawn_only_when_a_thread_is_free(cores, most, held):
    in_hand, peaks = set(), []

    def items():
        for number in range(30):
            in_hand.add(number)
            peaks.append(len(in_hand))
            yield number

    with using_cores(cores):
        in_parallel(lambda n: (time.sleep(0.005), in_hand.remove(n)), items(), most=most)
    assert max(peaks) <= held


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_stops_the_endless_maps_beside_it(error):
    def work(number):
        if number == 1:
            raise error
        in_parallel(lambda _: time.sleep(0.001), count())

    before = threading.active_count()
    with using_cores(3), pytest.raises(error):
        in_parallel(work, count())
    assert threading.active_count() <= before
