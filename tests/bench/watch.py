# SPDX-License-Identifier: MIT
"""What librdmawatch.so adds to a call, on a provider that does no work."""
import contextlib
import tempfile
from pathlib import Path

from lab import Collectd
from lab.watch import LIBRARY, PROCESSES, StubApplication, settled, verbs_options

LIMIT_NS = 5
CALLS, BYTES = 200_000, 4096
KINDS = {"Empty `ibv_poll_cq`": f"stub_poll({CALLS})",
         "Empty `ibv_start_poll`": f"stub_poll_extended({CALLS})",
         "`ibv_post_send`": f"stub_post({CALLS}, {BYTES})",
         "`ibv_wr_set_sge`": f"stub_post_extended({CALLS}, {BYTES})"}
# It runs in the application. ctypes lets the threads go on side by side.
TIMER = """
import time
def timed(call, threads):
    def one(cpu):
        os.sched_setaffinity(0, [cpu])
        barrier.wait()
        began, used = time.monotonic_ns(), time.thread_time_ns()
        assert call() == 0
        spans.append((time.thread_time_ns() - used, began, time.monotonic_ns()))
    barrier, spans = threading.Barrier(threads), []
    workers = [threading.Thread(target=one, args=[cpu])
               for cpu in sorted(os.sched_getaffinity(0))[:threads]]
    [each.start() for each in workers]
    [each.join() for each in workers]
    return spans
"""


def nanoseconds(application, call, threads):
    """The slower thread's CPU time for a call, and whether the threads ran mostly side by side."""
    used, began, ended = zip(*application.evaluate(f"timed(lambda: stub.{call}, {threads})"))
    return max(used) / CALLS, max(ended) - min(began) < 1.25 * max(used)


def least_of(rounds, applications, call, threads):
    """Each one's best of at least so many undisturbed rounds, and how many rounds that took."""
    times = [[] for _ in applications]
    for tries in range(1, 200 * rounds):
        for application, kept in zip(applications, times):
            took, is_undisturbed = nanoseconds(application, call, threads)
            kept += [took] * is_undisturbed
        if min(map(len, times)) >= rounds:
            return *map(min, times), tries
    raise SystemExit("too few rounds were undisturbed: the machine is too busy to measure")


def watch(arguments):
    rounds, worst, posts = arguments.rounds or 50, 0, 0
    print(f"\nCPU ns for a call; the least of {rounds} undisturbed rounds of {CALLS} calls\n\n"
          "| Call | Threads | Without | With | Added |\n|---" + "|---:" * 4 + "|")
    with contextlib.ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "verbs")
        collectd = stack.enter_context(Collectd(verbs_options(path, "MaxJobs 0"), interval=1))
        collectd.wait_for(PROCESSES)
        both = [stack.enter_context(StubApplication(path, preload=each)) for each in ("", LIBRARY)]
        for application in both:
            application.connect(17)
            application.evaluate(f"exec({TIMER!r}, globals())")
        for title, call in KINDS.items():
            for threads in 1, 2:
                bare, watched, tries = least_of(rounds, both, call, threads)
                print(f"| {title} | {threads} | {bare:.1f} | {watched:.1f}"
                      f" | {watched - bare:.1f} |", flush=True)
                worst = max(worst, watched - bare)
                posts += tries * threads * CALLS * ("post" in call)
        if settled(collectd)["job-other/total_bytes-job_posted"] != posts * BYTES:
            raise SystemExit("the library did not count what was timed")
    if worst > LIMIT_NS:
        raise SystemExit(f"librdmawatch.so adds {worst:.1f} ns, and may add {LIMIT_NS}")
