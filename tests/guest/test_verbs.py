# SPDX-License-Identifier: MIT
"""librdmawatch.so and the group verbs, with the real libibverbs on Soft-RoCE."""
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest
from test_jobs import ROOT, SLURM, cgroups  # noqa: F401

from lab import Collectd, SoftRoce, run, wait_until
from lab.common import PATIENCE, helper
from lab.watch import DEFAULT_SOCKET, LIBRARY, PROCESSES, REFUSED, Page, settled, verbs_options

BLOCK = 4096
FAILURES = {10: ("rem_access_err", "remote access error"),
            12: ("retry_exc_err", "transport retries exceeded"),
            13: ("rnr_retry_exc_err", "receiver-not-ready retries exceeded")}


@pytest.fixture
def start(cgroups):  # noqa: F811
    """Start a command under the library, in a Slurm job's cgroup."""
    started = []

    def call(job, *command, preload=LIBRARY):
        started.append(subprocess.Popen(
            [*cgroups.enter(f"{SLURM}/job_{job}"), "env", f"LD_PRELOAD={preload}",
             *map(str, command)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()


def finish(process, status=0, timeout=PATIENCE):
    output, _ = process.communicate("\n", timeout=timeout)
    assert process.returncode == status, output
    return output


def client(steps, name="verbs_client"):
    return [helper(name), *steps.split()]


def daemon(min_age=0):
    return Collectd(f'Collect "verbs"\nJobMinAge {min_age}', interval=0.3)


def of_job(reading, job):
    return {name.split("/")[1]: value for name, value in reading.items()
            if name.startswith(f"job-{job}/")}


def message(job, process, command, line, device, address, code=0):
    status, qp, peer = map(int, line.split())
    return (f"job slurm {job}: {FAILURES[status][1]} (status {status}, vendor code {code:#x}) on "
            f"{device}, QP {qp}, to GID ::ffff:{address}, QP {peer}; "
            f"process {process.pid} ({command[:15]}) of user 0")


def test_every_way_to_use_verbs_is_counted_exactly(rxe, start):
    ways = [(name, calls) for name in ("verbs_client", "verbs_client_dlopen")
            for calls in ("classic", "extended")]
    wanted = []
    with SoftRoce("rxe1", "dummy_rxe1", ["198.51.100.1"]), daemon() as collectd:
        collectd.wait_for(PROCESSES)
        # Each user has only so many notifications in a minute.
        for job, (name, calls) in enumerate(ways):
            failures = "retry on rxe0 access rnr" if job in (1, 2) else "retry"
            process = start(job, *client(
                f"{calls} on rxe0 threads 4 fork write 20 on rxe1 write 30 {failures}", name))
            places = [("rxe1", "198.51.100.1"), *[("rxe0", rxe.addresses[0])] * 2]
            # A process that ends before it is accepted is in no known job.
            collectd.wait_for(PROCESSES, 2)
            _, *lines = finish(process).splitlines()
            statuses = [int(line.split()[0]) for line in lines]
            assert statuses == ([12, 10, 13] if job in (1, 2) else [12])
            wanted += [message(job, process, name, line, *place)
                       for line, place in zip(lines, places)]
            assert of_job(settled(collectd), f"slurm-{job}") == {
                "total_bytes-job_posted": (100 + 2 * len(lines)) * BLOCK,
                "derive-job_wc_failed": len(lines), "derive-job_wc_flushed": len(lines),
                **{f"errors-job_wc_{FAILURES[each][0]}_vendor_0x0": 1 for each in statuses}}

        process = start(9, *client("classic on rxe0 retry wait retry"),
                        preload=f"{helper('vendor_provider.so')} {LIBRARY}")
        collectd.wait_for(PROCESSES, 1)
        wanted.append(message(9, process, "verbs_client", finish(process).splitlines()[0], "rxe0",
                              rxe.addresses[0], code=0x81))
        collectd.wait_for("job-slurm-9/errors-job_wc_retry_exc_err_vendor_0x81", 2)
        assert not of_job(settled(collectd), "other")
        assert [each.message for each in collectd.notifications] == wanted
        assert not collectd.warnings()


def test_a_young_job_is_named_across_a_restart_and_its_death(rxe, start, cgroups):  # noqa: F811
    with daemon(min_age=0) as first:
        first.wait_for(PROCESSES)
        process = start(7, *client("classic on rxe0 write 3 access wait write 1 wait retry die",
                                   "verbs_client_dlopen"))
        first.wait_for("job-slurm-7/total_bytes-job_posted", 5 * BLOCK)
    with daemon(min_age=3600) as second:
        second.wait_for(PROCESSES)
        # The library looks for a daemon once a second.
        second.wait_cycles(5, PROCESSES)
        print(file=process.stdin, flush=True)
        second.wait_for(PROCESSES, 1)
        line = finish(process, -signal.SIGKILL).splitlines()[-1]
        cgroups.remove()
        assert of_job(settled(second), "other") == {
            "total_bytes-job_posted": 3 * BLOCK, "errors-job_wc_retry_exc_err_vendor_0x0": 1,
            "derive-job_wc_failed": 1, "derive-job_wc_flushed": 1}
        assert [(each.series, each.severity, each.message) for each in second.notifications] == [(
            "job-other/errors-job_wc_retry_exc_err_vendor_0x0", "warning",
            message(7, process, "verbs_client_dlopen", line, "rxe0", rxe.addresses[0]))]
        assert not [name for name in second.series() if name.startswith("job-slurm")]


def test_one_user_cannot_crowd_out_another():
    """The daemon has room for 32 processes."""
    def offer(user, kinds=0):
        page = Page()
        for position in range(kinds):
            page.set_kind(position, 12, user + position)
        return page.offer(DEFAULT_SOCKET, user)

    with Collectd(verbs_options(DEFAULT_SOCKET, "MaxJobs 0"), interval=0.3,
                  prefix=["prlimit", "--nofile=128"]) as collectd:
        collectd.wait_for(PROCESSES)
        pages = [offer(1000, kinds=16)]
        collectd.wait_for(REFUSED + "notifications", 6)
        pages += [offer(1000) for _ in range(29)]
        collectd.wait_for(REFUSED + "connections", 6)
        collectd.wait_for(PROCESSES, 24)
        for _ in range(16):
            pages.append(offer(2000, kinds=1 if len(pages) == 30 else 0))
        collectd.wait_for(REFUSED + "connections", 14)
        collectd.wait_for(PROCESSES, 32)
        assert not select.select([each.connection for each in pages[30:]], [], [], 0)[0]
        collectd.wait_for_notification("vendor code 0x7d0.* of user 2000$")
        assert len(collectd.notifications) == 11


def test_a_user_has_one_share_however_many_uids_and_sessions(cgroups):  # noqa: F811
    """Rootless containers give a user thousands of uids."""
    home = ROOT / Path("/proc/self/cgroup").read_text().split("::/")[1].strip()
    pages = []
    with Collectd(verbs_options(DEFAULT_SOCKET, "MaxJobs 0"), interval=0.3,
                  prefix=["prlimit", "--nofile=128"]) as collectd:
        collectd.wait_for(PROCESSES)
        try:
            for session in 1, 2:
                *_, members = cgroups.enter(f"user.slice/user-1000.slice/session-{session}.scope")
                members.write_text(str(os.getpid()))
                # The daemon would take us for another process while we have the next uid.
                with collectd.stopped():
                    for _ in range(15):
                        pages.append(Page().offer(DEFAULT_SOCKET, 100000 + len(pages)))
                collectd.wait_until(lambda: len(pages) == (
                    collectd.latest(PROCESSES) + collectd.latest(REFUSED + "connections")))
        finally:
            (home / "cgroup.procs").write_text(str(os.getpid()))
        assert settled(collectd)[PROCESSES] == 24


def is_listening(port):
    return f"127.0.0.1:{port} " in run("ss", "--no-header", "-ltn", f"sport = {port}")


@pytest.mark.slow
@pytest.mark.skipif("RDMA_PRELOAD" in os.environ, reason="one kernel is enough for these clients")
def test_perftest_libfabric_and_open_mpi_over_ucx(rxe, start):
    preload = f"{helper('loopback_only.so')} {LIBRARY}"

    def both_ends(job, port, server, client_words):
        listener = start(job, *server, preload=preload)
        wait_until(lambda: is_listening(port), f"{server[0]} to listen")
        finish(start(job + 1, *client_words))
        finish(listener)

    def posted(job):
        return reading.get(f"job-slurm-{job}/total_bytes-job_posted")

    with daemon() as collectd:
        collectd.wait_for(PROCESSES)
        # By rdma_cm it would add messages of its own.
        perftest = f"ib_write_bw -d rxe0 -x 1 -F -s {BLOCK} -n 200 -p 18515".split()
        both_ends(10, 18515, perftest, [*perftest, "127.0.0.1"])
        pingpong = f"fi_pingpong -p verbs -e msg -d rxe0 -S {BLOCK} -I 100".split()
        both_ends(20, 47592, pingpong, [*pingpong, "127.0.0.1"])
        output = finish(start(
            30, "UCX_TLS=rc,self", "UCX_NET_DEVICES=rxe0:1", "UCX_IB_GID_INDEX=1",
            "UCX_UD_VERBS_ETH_DGID_CHECK=n", "HWLOC_PLUGINS_PATH=/absent",
            *"mpirun.openmpi --allow-run-as-root --oversubscribe -n 2 --mca plm isolated"
            " --mca oob_tcp_if_include lo --mca btl self --mca mtl ^ofi,psm,psm2 --mca pml ucx"
            " --mca pml_ucx_tls any --mca pml_ucx_devices any".split(),
            helper("mpi_client"), 100 * BLOCK, preload=preload), timeout=4 * PATIENCE)
        assert re.search("^received$", output, re.M)
        reading = settled(collectd)
    # The target of writes posts nothing. The other libraries add headers and handshakes.
    assert (posted(10), posted(11)) == (None, 200 * BLOCK)
    assert all(100 * BLOCK <= posted(job) < 102 * BLOCK for job in (20, 21, 30)), reading
    assert not collectd.notifications
