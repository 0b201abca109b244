# SPDX-License-Identifier: MIT
"""librdmawatch.so never harms the job. A stub provider stands in for a device."""
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from lab import CHECKOUT, Collectd, run
from lab.common import descriptors, helper, thread_names
from lab.watch import LIBRARY, PROCESSES, StubApplication, settled, verbs_options

POSTED = "job-other/total_bytes-job_posted"
RETRIES = "job-other/errors-job_wc_retry_exc_err_vendor_0x81"
FAILED = "job-other/derive-job_wc_failed"
FLUSHED = "job-other/derive-job_wc_flushed"
# A status of tag matching that is no error.
RENDEZVOUS_INCOMPLETE = 23


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run/verbs"


def daemon(path):
    """Whatever cgroup the tests are in, it gets no series of its own."""
    return Collectd(verbs_options(path, "MaxJobs 0"), interval=0.05)


@pytest.fixture
def collectd(path):
    with daemon(path) as started:
        started.wait_for(PROCESSES)
        yield started


def work(application):
    """Each call checks errno and the provider's answers. It posts 3,003 bytes."""
    application.connect(17)
    application.post(1000, 1)
    application.post_extended(1000, 2)
    application.post_oddly()
    application.poll(10)
    application.poll_extended(10)
    application.fail(12, 0x81, 17)
    application.fail(5, 0xf9, 17)
    application.fail_extended(10, 0x88)
    application.fail_extended(RENDEZVOUS_INCOMPLETE, 0)
    application.reuse_cq()


def signals(pid):
    return re.findall(r"^Sig(?:Pnd|Blk|Ign|Cgt):.*", Path(f"/proc/{pid}/status").read_text(), re.M)


def test_it_needs_only_an_old_libc_and_exports_only_its_hooks():
    run("make", "-s", "-C", CHECKOUT, "check-watch")
    exported = run("nm", "--dynamic", "--defined-only", LIBRARY).split()[2::3]
    assert [name for name in exported
            if not name.startswith("ibv_cmd_")] == ["__asan_default_options"]


def test_a_program_of_musl_runs_as_before(path, tmp_path):
    """It needs none of musl's start files, since the loader has set up that libc."""
    loader, = Path("/lib").glob("ld-musl-*.so.1")
    source = b"""
        int stub_open(void), stub_connect(unsigned), stub_is_untouched(void);
        void _exit(int);
        __attribute__((force_align_arg_pointer)) void _start(void)
        { _exit(stub_open() || stub_connect(17) || stub_is_untouched()); }"""
    subprocess.run(["gcc", "-nostdlib", "-o", tmp_path / "program", "-xc", "-", "-xnone", loader,
                    helper("stub_provider34.so"), "-Wl,--allow-shlib-undefined",
                    f"-Wl,--dynamic-linker={loader}"], input=source, check=True)
    done = subprocess.run([tmp_path / "program"], capture_output=True,
                          env={"LD_PRELOAD": LIBRARY, "RDMAWATCH_SOCKET": path})
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_program_that_is_built_with_asan_still_starts(tmp_path):
    subprocess.run(["gcc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "program"],
                   input=b"int main(void) { return 0; }", check=True)
    done = subprocess.run([tmp_path / "program"], capture_output=True,
                          env={"LD_PRELOAD": LIBRARY, "ASAN_OPTIONS": "detect_leaks=0"})
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("abi", [34, 59])
def test_it_counts_with_no_thread_signal_or_output(collectd, path, abi):
    with StubApplication(path, abi, loads=False) as application:
        before = descriptors(application.pid), signals(application.pid)
        assert "memfd" not in Path(f"/proc/{application.pid}/maps").read_text()
        application.evaluate("load()")
        assert descriptors(application.pid) == before[0] and len(before[0]) == 3
        work(application)
        assert len(thread_names(application.pid)) == 1 and signals(application.pid) == before[1]
        assert len(descriptors(application.pid)) == 5
        assert application.evaluate("[os.get_inheritable(each) for each in (3, 4)]") == [0, 0]
        reading = settled(collectd)
    assert {name: value for name, value in reading.items() if value} == {
        POSTED: 3003, RETRIES: 1, "job-other/errors-job_wc_rem_access_err_vendor_0x88": 1,
        FAILED: 2, FLUSHED: 1, PROCESSES: 1}
    first, second = (each.message.split(": ", 1)[1] for each in collectd.notifications)
    assert first.startswith("transport retries exceeded (status 12, vendor code 0x81) on stub0, "
                            f"QP 17, to LID 7, QP 18; process {application.pid} (python")
    assert "on stub0, an unknown QP, to an unknown peer;" in second


def test_nothing_runs_before_the_first_verbs_call():
    """The one constructor is the compiler's own, which every library has."""
    assert re.search(r"\(INIT_ARRAYSZ\) +8 ", run("readelf", "--dynamic", LIBRARY))


def assert_left_alone(application):
    with application:
        work(application)
        application.is_untouched()
        assert len(descriptors(application.pid)) == 3


@pytest.mark.parametrize("abi", [999, "_static"])
@pytest.mark.parametrize("beside", ["", "libibverbs.so.1"])
def test_a_libibverbs_that_it_does_not_know_is_left_alone(path, abi, beside):
    assert_left_alone(StubApplication(path, abi, preload=f"{LIBRARY} {beside}"))


def test_a_user_can_switch_it_off(path):
    assert_left_alone(StubApplication(path, prefix=["env", "RDMAWATCH=off"]))


def test_on_a_kernel_without_the_seal_nothing_is_wrapped(path):
    assert_left_alone(StubApplication(path, preload=f"{helper('without_seal.so')} {LIBRARY}"))


def test_two_copies_of_libibverbs_and_of_the_library(collectd, path, tmp_path):
    copy = shutil.copy(LIBRARY, tmp_path)
    with StubApplication(path, 59, preload=f"{LIBRARY} {copy} libibverbs.so.1") as application:
        work(application)
        assert settled(collectd)[POSTED] == 3003


def test_a_process_that_posts_nothing_has_no_series(collectd, path):
    with StubApplication(path) as application:
        application.connect(17)
        application.poll(10)
        collectd.wait_for(PROCESSES, 1)
        settled(collectd)
        assert not [name for name in collectd.series() if name.startswith("job-")]
        application.fail(12, 0x81, 17)
        assert POSTED not in settled(collectd) and collectd.latest(FAILED) == 1


@pytest.mark.parametrize("name", ["absent", "x" * 200, "."])
def test_without_a_daemon(tmp_path, name):
    with StubApplication(tmp_path / name) as application:
        work(application)


def test_with_a_daemon_that_is_stopped(collectd, path):
    with collectd.stopped(), StubApplication(path) as application:
        work(application)
    collectd.wait_for(POSTED, 3003)
    assert collectd.wait_for_notification("status 12").message.startswith("no known job: ")


def test_with_a_listener_that_is_full_or_hangs_up(tmp_path):
    path = tmp_path / "verbs"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(path))
        listener.listen(0)
        with StubApplication(path) as queued, StubApplication(path) as turned_away:
            work(queued)
            work(turned_away)
            assert [len(descriptors(each.pid)) for each in (queued, turned_away)] == [5, 4]
            listener.accept()[0].close()
            queued.fail(13, 0, 17)


@pytest.mark.parametrize("limit", ["FSIZE, (0, 0)", "NOFILE, (3, 3)", "NOFILE, (4, 4)"])
def test_under_a_tight_limit(collectd, path, limit):
    with StubApplication(path) as application:
        application.evaluate(f"resource.setrlimit(resource.RLIMIT_{limit})")
        work(application)
        assert POSTED not in settled(collectd)


def test_a_cancelled_thread_gets_through(collectd, path):
    with StubApplication(path) as application:
        application.survive_cancellation()
        collectd.wait_for(FAILED, 1)


def test_it_keeps_off_the_programs_descriptors(collectd, path):
    with StubApplication(path) as application:
        application.evaluate("os.close(2)")
        application.connect(17)
        assert application.evaluate("os.open('/dev/null', os.O_RDONLY)") == 2
        collectd.wait_for(PROCESSES, 1)
        # The program takes over both numbers, with a pipe that shows a hang-up.
        application.evaluate("os.closerange(3, 5), os.pipe(), os.close(4), os.dup(3)")
        theirs = descriptors(application.pid)
        application.fail(12, 0x81, 17)
        application.post(1000, 1)
        assert descriptors(application.pid) == theirs
        assert application.evaluate(
            "os.waitpid(os.fork() or os._exit(os.fstat(3) != os.fstat(4)), 0)[1]") == 0


def test_more_threads_than_counters_and_a_child_count_exactly(collectd, path):
    with StubApplication(path) as application:
        application.connect(17)
        application.post(1, 7)
        application.evaluate(
            "[each.join() for barrier in [threading.Barrier(200)] for each in ["
            "each.start() or each for each in [threading.Thread(target=lambda: ("
            "stub.stub_post(1, 1), barrier.wait(), stub.stub_post(99999, 1)))"
            " for _ in range(200)]]] and 0")
        assert settled(collectd)[POSTED] == 20_000_007
        application.evaluate("os.fork() or (stub.stub_post(5, 100), stub.stub_fail(12, 0x81, 17),"
                             " signal.pause())")
        child = int(re.search(r"process (\d+)", collectd.wait_for_notification("LID 7").message)[1])
        assert child != application.pid
        os.kill(child, signal.SIGKILL)
        collectd.wait_for(PROCESSES, 1)
        assert settled(collectd)[POSTED] == 20_000_507


def test_more_qps_and_kinds_than_it_has_room_for(collectd, path):
    with StubApplication(path) as application:
        assert application.evaluate("any(map(stub.stub_connect, range(100000)))") is False
        for code in range(20):
            application.fail(12, code, 99999)
        collectd.wait_for(FAILED, 20)
        collectd.wait_for_notification("QP 99999, to LID 7, QP 100000")


def test_a_new_daemon_hears_only_what_is_new(path):
    with StubApplication(path) as application:
        with daemon(path) as first:
            first.wait_for(PROCESSES)
            work(application)
            first.wait_for(FAILED, 2)
            first.kill()
        application.connect(40)
        application.post(10, 1000)
        application.fail(12, 0x81, 40)
        with daemon(path) as second:
            # Posting alone brings it back.
            second.wait_until(lambda: application.post(300, 0) or second.latest(PROCESSES))
            application.post(1, 5)
            reading = settled(second)
            assert [reading[name] for name in (POSTED, RETRIES, FAILED, FLUSHED)] == [5, 1, 1, 0]
            assert ["QP 40" in each.message for each in second.notifications] == [True]


@pytest.mark.parametrize("inherited, adding, removing", [
    ("", "export LD_PRELOAD={}\n", ""),
    ("libc.so.6 libm.so.6", "export LD_PRELOAD=libc.so.6 libm.so.6:{}\n", ""),
    ("{}", "", "unset LD_PRELOAD\n"),
    ("libm.so.6:{}", "", "export LD_PRELOAD=libm.so.6\n"),
    ("{}:libm.so.6", "", "export LD_PRELOAD=libm.so.6\n"),
    ("libc.so.6:{}:libm.so.6", "", "export LD_PRELOAD=libc.so.6:libm.so.6\n")])
def test_the_task_prolog(inherited, adding, removing):
    def prolog(library, **environment):
        text = re.sub("^LIBRARY=.*", f"LIBRARY={library}",
                      (CHECKOUT / "conf/slurm/rdma-watch").read_text(), flags=re.M)
        if inherited:
            environment["LD_PRELOAD"] = inherited.format(library)
        return subprocess.check_output(["/bin/sh", "-c", text], env=environment, text=True)

    assert prolog(LIBRARY) == adding.format(LIBRARY)
    assert prolog(LIBRARY, RDMAWATCH="off") == prolog("/absent/librdmawatch.so") == removing
