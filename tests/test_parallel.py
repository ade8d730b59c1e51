import threading
import time

import pytest

from mriseg.parallel import in_parallel, side_by_side, using_threads


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_nested_work_is_done_once_and_in_order(threads):
    done = []

    def row(first):
        return in_parallel(lambda second: done.append((first, second)) or 10 * first + second, range(10))

    with using_threads(threads):
        rows = in_parallel(row, range(10))
    assert [number for each in rows for number in each] == list(range(100)) and len(done) == 100


def test_two_jobs_run_at_once():
    meeting = threading.Barrier(2, timeout=10)
    with using_threads(2):
        assert sorted(side_by_side(meeting.wait, meeting.wait)) == [0, 1]


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_the_error_is_that_of_the_first_item_to_fail_however_slow_it_is(threads):
    def work(number):
        time.sleep(0.05 * (number == 1))
        if number:
            raise ValueError(number)

    with using_threads(threads), pytest.raises(ValueError, match="1"):
        in_parallel(work, range(4))
