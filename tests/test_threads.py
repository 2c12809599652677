import json
import os
import subprocess
import sys
import threading
import time
from itertools import count

import pytest

from screennet.runtime.threads import in_parallel, using_cores


@pytest.mark.parametrize("outer", [1, 2, 4])
def test_nested_maps_fill_the_cores_and_keep_their_order(outer):
    together = threading.Barrier(4, timeout=20)

    def inner(first):
        return in_parallel(lambda n: (together.wait(), first + n)[1], range(4 // outer))

    with using_cores(4):
        # A helper that finds no item gives its core back a moment later.
        found = in_parallel(lambda n: (time.sleep(1), inner(10 * n))[1], range(outer))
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


OVERLAPPING_CALLS = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
import cv2, faiss, threadpoolctl
from screennet.runtime.threads import using_cores

def limits():
    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return [cv2.getNumThreads(), sys.getswitchinterval(), *pools]

def in_thread(thread, work, *arguments):
    return thread.submit(work, *arguments).result()

cv2.setNumThreads(3)
seen = {}
with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
    seen["before"] = [in_thread(thread, limits) for thread in (a, b)]
    marking, tracing = using_cores(opencv_too=False), using_cores(2)
    in_thread(a, marking.__enter__)
    in_thread(b, tracing.__enter__)
    in_thread(a, marking.__exit__, None, None, None)
    seen["between"] = in_thread(b, limits)
    in_thread(b, tracing.__exit__, None, None, None)
    seen["after"] = [in_thread(thread, limits) for thread in (a, b)]
print(json.dumps(seen))
"""


def test_calls_that_overlap_leave_the_hosts_limits_as_they_were():
    env = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    seen = json.loads(subprocess.check_output([sys.executable, "-c", OVERLAPPING_CALLS], env=env))
    assert seen["after"] == seen["before"]
    opencv, interval, *pools = seen["between"]
    assert (opencv, interval < seen["before"][0][1], set(pools)) == (2, True, {1})
    assert max(seen["before"][0][2:]) == 2
