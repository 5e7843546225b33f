import multiprocessing
import threading

import pytest

from oobforest.runtime.threads import in_order, share_out


def squares(threads=2):
    return list(in_order(lambda number: number**2, range(9), threads))


def pool_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("oobforest")}


def test_a_second_job_starts_no_thread():
    def threads_used():
        both = threading.Barrier(2, timeout=30)
        return set(in_order(lambda _: (both.wait(), threading.current_thread())[1], range(2), 2))

    assert threads_used() == threads_used()


def test_few_threads_are_left_waiting():
    for threads in range(2, 12):
        squares(threads)
    assert len(pool_threads()) <= 18


def test_jobs_can_be_nested():
    assert list(in_order(lambda _: squares(), range(6), 2)) == [squares(1)] * 6


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_task_is_done_once(threads):
    done = []
    share_out(done.append, range(1000), threads)
    assert sorted(done) == list(range(1000))


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller(on_caller):
    both, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def work(task):
        both.wait()
        if (threading.current_thread() is caller) == on_caller:
            raise IndexError(task)

    with pytest.raises(IndexError):
        share_out(work, range(2), 2)
    assert squares() == squares(1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_fork_leaves_no_pool_without_its_threads():
    expected = squares()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares).get(30) == expected
    assert squares() == expected
