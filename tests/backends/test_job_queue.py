from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from human_eval import HarnessError, InputError
from human_eval.backends.job_queue import ATTEMPTS, JobQueue, PendingJob
from human_eval.core import job
from human_eval.worker.protocol import Failure


def filled(count):
    queue, tests = JobQueue(), job.Tests("python", "key", "task 7", {})
    jobs = [PendingJob(job.Job(tests, str(n), 1, 1), Future()) for n in range(count)]
    queue.put(jobs)
    return queue, jobs


def test_each_taker_gets_its_share_in_order_and_no_cancelled_job():
    queue, jobs = filled(9)
    jobs[1].future.cancel()
    assert queue.take(most=24, takers=3) == [jobs[0], jobs[2], jobs[3]]
    assert queue.take(most=2, takers=1) == jobs[4:6]
    assert queue.take(most=0, takers=1, wait=False) == [] and len(queue.unfinished) == 8


def test_jobs_that_were_lost_run_first_and_alone_and_are_compiled_in_the_child():
    queue, jobs = filled(5)
    queue.put_back(queue.take(2, 1), "a worker died")
    assert [queue.take(24, 1) for _ in range(3)] == [jobs[:1], jobs[1:2], jobs[2:]]
    assert [each.job.compile_in_child for each in jobs] == [True] * 2 + [False] * 3


def test_only_a_fault_counts_against_a_job_and_too_many_are_an_error():
    queue, [pending] = filled(1)
    for fault in [""] * 10 + ["a worker died"] * ATTEMPTS:
        assert not pending.future.done()
        queue.put_back(queue.take(1, 1), fault)
    with pytest.raises(HarnessError, match="task 7: a worker died, 4 times in a row"):
        pending.future.result(0)


def test_a_failure_is_raised_and_never_becomes_a_verdict():
    queue, jobs = filled(3)
    results = job.Outcome("passed", "passed", 0, {}), Failure("x"), Failure("x", is_bad_input=True)
    for each, result in zip(jobs, results):
        queue.finish(each, result)
    assert [type(each.future.exception(0)) for each in jobs] == [
        type(None),
        HarnessError,
        InputError,
    ]
    assert jobs[0].future.result().passed and not queue.unfinished


@pytest.mark.parametrize("cause", ["", "it broke"])
def test_closing_wakes_the_takers_and_ends_every_job(cause):
    queue, [pending] = filled(1)
    queue.take(1, 1)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(queue.take, 1, 1)
        assert queue.close(cause) and not queue.close()
        assert waiting.result(60) == []
    assert cause in str(pending.future.exception(0)) if cause else pending.future.cancelled()
    with pytest.raises(HarnessError, match=f"closed.*{cause}"):
        queue.put([pending])
