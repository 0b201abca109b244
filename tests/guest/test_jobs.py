# SPDX-License-Identifier: MIT
"""The jobs group: real processes in real cgroups, against what `rdma` shows."""
import contextlib
import ctypes
import os
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from lab import Collectd, rdma, run, wait_until

ROOT = Path("/sys/fs/cgroup")
SLURM = "system.slice/slurmstepd.scope"
UID = "0f3c9a1e-5b7d-4c2a-9e68-d41b7a20c355"
POD = UID.replace("-", "_")
JOBS = 'Collect "+jobs"\nJobMinAge 0\n'
OTHER = "job-other/count-job_qp"
RETRIES = "errors-job_packet_seq_err"


class Cgroups:
    """Makes cgroups, and removes them and the processes in them."""

    def __init__(self):
        self.made = []

    def enter(self, path):
        """The words that run a command in this cgroup."""
        for folder in reversed([ROOT / path, *(ROOT / path).parents]):
            if not folder.exists():
                folder.mkdir()
                self.made.append(folder)
        return ["/run/busybox", "sh", "-c", 'echo $$ >"$0" && exec "$@"',
                ROOT / path / "cgroup.procs"]

    def mount_v1(self, controller):
        self.enter(controller)
        run("mount", "-t", "cgroup", "-o", controller, "none", ROOT / controller)

    def remove(self, path=""):
        for folder in reversed([made for made in self.made if made.is_relative_to(ROOT / path)]):
            if folder.is_mount():
                run("umount", folder)
            wait_until(lambda: self._try_removing(folder), f"{folder} to be empty")
            self.made.remove(folder)

    @staticmethod
    def _try_removing(folder):
        for pid in (folder / "cgroup.procs").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        with contextlib.suppress(OSError):
            folder.rmdir()
        return not folder.exists()


@pytest.fixture
def cgroups():
    made = Cgroups()
    yield made
    made.remove()


@contextlib.contextmanager
def covered(target, source):
    run("mount", "--bind", source, target)
    try:
        yield
    finally:
        run("umount", "--lazy", target)


def end(process):
    process.kill()
    process.wait()


def settled(collectd, series=OTHER):
    """The jobs' series in a reading that began after this call."""
    collectd.wait_cycles(2, series)
    return {name: value for name, value in collectd.last_cycle(series).items()
            if name.startswith("job-")}


def of(reading, series):
    return {name.split("/")[0]: value for name, value in reading.items()
            if name.endswith(f"/{series}")}


def assert_withheld(collectd, series):
    collectd.wait_cycles(2)
    count = collectd.count(series)
    collectd.wait_cycles(3)
    assert collectd.count(series) == count


def with_sets(sim, name=None):
    device = sim(name, user_verbs=True, counters=["packet_seq_err", "rx_write_requests"])
    run("rdma", "statistic", "qp", "set", "link", f"{device.name}/1", "auto", "pid", "on")
    return device


def test_owners_are_mapped_without_privilege(sim, cgroups):
    first, second = sim(user_verbs=True, ports=2), sim(user_verbs=True)
    cgroups.mount_v1("freezer")
    places = {
        f"{SLURM}/job_123/step_0/user/task_0": "job-slurm-123",
        "freezer/slurm/uid_1000/job_77/step_batch": "job-slurm-77",
        f"kubepods/burstable/pod{UID}/0123abcd": f"job-pod-{POD}",
        "system.slice/a_b.service": "job-unit-a_b_service",
        "system.slice/pbs.service/jobid/9.head": "job-pbs-9_head",
        "nowhere": "job-other",
    }
    for number, path in enumerate(places, 1):
        first.hold_verbs(number, 2, 3, number << 32, prefix=cgroups.enter(path))
    second.hold_verbs(10, 1, 1, 5, prefix=cgroups.enter(f"{SLURM}/job_123/step_1"))
    first.hold_verbs(20, 1, port=2, prefix=cgroups.enter(f"{SLURM}/job_123/step_1"))
    options = JOBS + 'JobPattern "pbs" "/jobid/([^/]+)/"\nPort "sim0:1"\nPort "sim1:1"'
    with Collectd(options, interval=0.1, user="nobody") as collectd:
        reading = settled(collectd)
        kernel_qps = [qp for qp in rdma("resource", "show", "qp")
                      if qp["comm"] == "ib_core" and qp["port"] == 1]
        qps = {job: number for number, job in enumerate(places.values(), 1)}
        qps["job-slurm-123"] += 10
        assert of(reading, "count-job_qp") == {**qps, "job-kernel-ib_core": len(kernel_qps)}
        assert of(reading, "count-job_qp_init") == {**qps, "job-kernel-ib_core": 0}
        assert reading["job-slurm-123/count-job_cq"] == 4
        assert reading["job-slurm-123/count-job_mr"] == 4
        assert reading["job-slurm-123/bytes-job_mr_bytes"] == (3 << 32) + 5

        # A name that reduces to one in use leaves that series alone.
        first.hold_verbs(9, prefix=cgroups.enter("system.slice/a-b.service"))
        units = {job: count for job, count in of(settled(collectd), "count-job_qp").items()
                 if job.startswith("job-unit-a_b_service")}
        assert units.pop("job-unit-a_b_service") == 4 and list(units.values()) == [9]
        assert "jobs: cannot" not in collectd.log


def hold_by_threads(pipe, procs):
    """In a child: a CQ and an MR made by a thread that has ended, on the main thread's context;
    and a context opened by that thread, on which the main one has a PD."""
    procs.write_text("0")
    verbs = ctypes.CDLL("libibverbs.so.1")
    pointer = ctypes.c_void_p
    verbs.ibv_get_device_list.restype = ctypes.POINTER(pointer)
    verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = pointer
    context = pointer(verbs.ibv_open_device(pointer(verbs.ibv_get_device_list(None)[0])))
    memory = ctypes.create_string_buffer(1000)
    opened = []

    def make():
        opened.append(verbs.ibv_open_device(pointer(verbs.ibv_get_device_list(None)[0])))
        verbs.ibv_create_cq(context, 1, None, None, 0)
        verbs.ibv_reg_mr(pointer(verbs.ibv_alloc_pd(context)), memory, ctypes.c_size_t(1000), 0)

    thread = threading.Thread(target=make)
    thread.start()
    thread.join()
    verbs.ibv_alloc_pd(pointer(opened[0]))
    os.write(pipe, b"ready")
    signal.pause()


def test_soft_roce_connections_and_ended_threads(rxe, cgroups):
    pids = [process.pid for process in rxe.start_traffic(prefix=cgroups.enter(f"{SLURM}/job_5"))]
    wait_until(lambda: [qp["state"] for qp in rdma("resource", "show", "qp")
                        if qp.get("pid") in pids] == ["RTS"] * 2, "rping to connect")
    procs = cgroups.enter(f"{SLURM}/job_6")[-1]
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            hold_by_threads(writer, procs)
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read(5) == b"ready"
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: len(os.listdir(f"/proc/{child}/task")) == 1, "the thread to end")
    time.sleep(0.2)
    with Collectd('Collect "jobs"\nJobMinAge 0.2', interval=0.1) as collectd:
        reading = settled(collectd)
        # Their age is the kernel's word, so not even the first reading takes them for young.
        assert set(collectd.history("job-other/count-job_cq")) == {0}
    lengths = [mr["mrlen"] for mr in rdma("resource", "show", "mr") if mr.get("pid") in pids]
    assert reading["job-slurm-5/count-job_qp_rts"] == reading["job-slurm-5/count-job_qp"] == 2
    assert reading["job-slurm-5/count-job_cq"] == 2
    assert reading["job-slurm-5/count-job_mr"] == len(lengths) > 0
    assert reading["job-slurm-5/bytes-job_mr_bytes"] == sum(lengths)
    assert reading["job-slurm-6/count-job_cq"] == 1
    assert reading["job-slurm-6/count-job_ctx"] == 2
    assert reading["job-slurm-6/bytes-job_mr_bytes"] == 1000
    assert reading["job-other/count-job_mr"] == 0
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def test_totals_through_wraps_exits_reuse_and_removal(sim, cgroups):
    device = with_sets(sim)
    one, two = (cgroups.enter(f"{SLURM}/job_{number}/step_0") for number in (1, 2))
    total = f"job-slurm-1/{RETRIES}"
    first = device.hold_verbs(2, prefix=one)
    device.set_qp_counters(first.pid, packet_seq_err=2**32 - 10, rx_write_requests=4)
    shown, = rdma("statistic", "qp", "show")
    with Collectd(JOBS, interval=0.1) as collectd:
        collectd.wait_for(total, shown["packet_seq_err"])
        collectd.wait_for("job-slurm-1/derive-job_rx_write_requests", 4)
        device.set_qp_counters(first.pid, packet_seq_err=5)
        collectd.wait_for(total, 2**32 + 5)

        # Between two readings, the set's id passes to another job.
        os.kill(collectd.pid, signal.SIGSTOP)
        end(first)
        second = device.hold_verbs(prefix=two)
        device.set_qp_counters(second.pid, packet_seq_err=70)
        assert [entry["cntn"] for entry in rdma("statistic", "qp", "show")] == [shown["cntn"]]
        os.kill(collectd.pid, signal.SIGCONT)
        collectd.wait_for(f"job-slurm-2/{RETRIES}", 70)
        reading = settled(collectd)
        assert (reading[total], reading["job-slurm-1/count-job_qp"]) == (2**32 + 5, 0)

        device.set_qp_counters(device.hold_verbs(prefix=one).pid, packet_seq_err=3)
        collectd.wait_for(total, 2**32 + 8)
        device.remove()
        assert of(settled(collectd), RETRIES).items() >= {
            "job-slurm-1": 2**32 + 8, "job-slurm-2": 70}.items()
        assert collectd.history(total) == sorted(collectd.history(total))

        cgroups.remove(f"{SLURM}/job_1")
        reading = settled(collectd)
        assert total not in reading and f"job-slurm-2/{RETRIES}" in reading
        assert "cannot list the" not in collectd.log


def test_max_jobs_keeps_slots_and_other_never_falls(sim, cgroups):
    device = with_sets(sim)
    holders = [device.hold_verbs(number, prefix=cgroups.enter(f"{SLURM}/job_{number}"))
               for number in (9, 2)]
    device.set_qp_counters(holders[1].pid, packet_seq_err=40)
    with Collectd(JOBS + "MaxJobs 2", interval=0.1) as collectd:
        collectd.wait_for_log(r"more than MaxJobs \(2\)")
        end(holders[0])
        device.set_qp_counters(holders[1].pid, packet_seq_err=45)
        reading = settled(collectd)
        assert (reading["job-slurm-9/count-job_qp"], reading[OTHER]) == (0, 2)
        assert of(reading, RETRIES) == {"job-slurm-9": 0, "job-other": 45}

        cgroups.remove(f"{SLURM}/job_9")
        collectd.wait_for("job-slurm-2/count-job_qp", 2)
        device.set_qp_counters(holders[1].pid, packet_seq_err=46)
        reading = settled(collectd)
        assert reading[OTHER] == 0
        assert of(reading, RETRIES) == {"job-slurm-2": 46, "job-other": 45}


def test_min_age_counter_selection_and_interval(sim, cgroups):
    device = with_sets(sim)
    device.hold_verbs(3, prefix=cgroups.enter(f"{SLURM}/job_1"))
    options = 'Collect "jobs"\nJobMinAge 3600\nCounter "job_qp"\nCollectInterval "jobs" 0.3'
    with Collectd(options, interval=0.1) as collectd:
        reading = settled(collectd)
        assert set(reading) == {OTHER, "job-kernel-ib_core/count-job_qp"} and reading[OTHER] == 3
        assert collectd.samples(OTHER)[-1].interval == pytest.approx(0.3, abs=0.001)
        assert collectd.count("host-self/derive-read_errors") > collectd.count(OTHER)
        # One reading shows that none of a set's counters is selected.
        assert device.queries()["set_stats"] == 1


def test_owners_that_cannot_be_seen_are_other(sim, cgroups, tmp_path):
    device = sim(user_verbs=True)
    hidden = device.hold_verbs(3, prefix=cgroups.enter(f"{SLURM}/job_1"))
    with Collectd(JOBS, interval=0.1, user="nobody") as collectd:
        collectd.wait_for("job-slurm-1/count-job_qp", 3)
        os.kill(collectd.pid, signal.SIGSTOP)
        unknown = device.hold_verbs(4, prefix=cgroups.enter(f"{SLURM}/job_2"))
        (tmp_path / "private").touch(0o600)
        with covered(f"/proc/{hidden.pid}/cgroup", tmp_path / "private"), \
                covered(f"/proc/{unknown.pid}/cgroup", tmp_path / "private"):
            os.kill(collectd.pid, signal.SIGCONT)
            reading = settled(collectd)
        assert (reading["job-slurm-1/count-job_qp"], reading[OTHER]) == (3, 4)
        assert collectd.log.count("cannot read the cgroup of process") == 1
        assert "PID namespace" not in collectd.log
        collectd.wait_for("job-slurm-2/count-job_qp", 4)

    outer = tmp_path / "pid"
    prefix = ["unshare", "--pid", "--fork", "sh", "-c",
              'read -r pid rest </proc/self/stat; echo $pid >"$0"; exec "$@"', outer]
    for mount, cause in [([], "/proc is not that of our PID namespace"),
                         (["unshare", "--mount-proc"], "outside our PID namespace")]:
        with Collectd(JOBS, interval=0.1, prefix=prefix + mount) as collectd:
            # The daemon knows itself as process 1.
            collectd.pid = int(outer.read_text())
            collectd.wait_for(OTHER, 7)
            collectd.wait_for_log(f"{cause}.*run in the host's")
            collectd.wait_cycles(2, OTHER)
            assert collectd.log.count("PID namespace") == 1


def test_a_stuck_device_is_not_asked_and_sums_are_withheld(sim, cgroups):
    stuck = with_sets(sim)
    stuck.hold_verbs(2, prefix=cgroups.enter(f"{SLURM}/job_1"))
    healthy = sim(user_verbs=True)
    healthy.hold_verbs(3, prefix=cgroups.enter(f"{SLURM}/job_1"))
    series = "job-slurm-1/count-job_qp"
    withheld = r"withheld while sim\d is stuck"
    stuck.hang("port")
    with Collectd(JOBS, interval=0.1) as collectd:
        collectd.wait_for_log(withheld)
        stuck.release()
        collectd.wait_for_log("asking every device works again")
        stuck.hang("port")
        collectd.wait_until(lambda: len(re.findall(withheld, collectd.log)) == 2)
        asked = stuck.queries()["set_stats"]
        assert_withheld(collectd, series)
        assert stuck.queries()["set_stats"] == asked
        stuck.release()
        collectd.wait_cycles(1, series)
        assert set(collectd.history(series)) == {5}


def test_starts_once_netlink_does_and_a_hung_reading_delays_no_port(sim, tmp_path):
    device = sim(user_verbs=True)
    device.hold_verbs()
    with contextlib.ExitStack() as stack:
        with covered("/sys/class", tmp_path):
            collectd = stack.enter_context(Collectd(JOBS, interval=0.1))
            collectd.wait_for_log("jobs: cannot use RDMA netlink.*load the adapter's driver")
            collectd.wait_cycles(2)
        collectd.wait_for(OTHER, 1)
        assert collectd.log.count("cannot use RDMA netlink") == 1

        device.hang("qp")
        collectd.wait_for_log("jobs: the kernel does not answer in time")
        count = collectd.count(OTHER)
        collectd.wait_cycles(3, "sim0-port1/gauge-state")
        assert collectd.count(OTHER) == count
        device.release()
        collectd.wait_cycles(1, OTHER)


def test_ten_thousand_qps_in_one_set_while_others_go(sim, cgroups):
    device = with_sets(sim)
    # These have the lower numbers, so their going makes a dump pass over the large job's.
    leaving = [device.hold_verbs(1000) for _ in range(2)]
    large = device.hold_verbs(10000, prefix=cgroups.enter(f"{SLURM}/job_1"))
    series = "job-slurm-1/count-job_qp"
    with Collectd(JOBS, interval=0.05) as collectd:
        collectd.wait_for_log("counter sets of sim0.*more QPs than the kernel can put in a message")
        for holder in leaving:
            end(holder)
            collectd.wait_cycles(1, "sim0-port1/gauge-state")
        collectd.wait_for(OTHER, 0)
        assert set(collectd.history(series)) == {10000}
        assert collectd.count(f"job-other/{RETRIES}") == 0
        end(large)
        collectd.wait_for(f"job-other/{RETRIES}")


def delegate(cgroups, path, user):
    """Give a cgroup to a user, as systemd does."""
    cgroups.enter(path)
    for name in ("", "cgroup.procs"):
        os.chown(ROOT / path / name, user, user)
    return path


def manager(cgroups, user):
    return delegate(cgroups, f"user.slice/user-{user}.slice/user@{user}.service", user)


def test_a_user_neither_poses_as_a_job_nor_takes_its_place(sim, cgroups):
    device = sim(user_verbs=True)
    home, flux = manager(cgroups, 1000), manager(cgroups, 990)
    notebook = delegate(cgroups, "system.slice/notebook.service", 1001)
    unit = "app.slice/imp-shell-0-fTE9HHdZvi3.service"
    for qps, path in [(3, f"{SLURM}/job_123"), (5, f"{flux}/{unit}"), (10, f"{home}/{unit}"),
                      (20, f"{home}/slurmstepd.scope/job_123"),
                      (7, f"{notebook}/kubepods/pod{UID}")]:
        device.hold_verbs(qps, prefix=cgroups.enter(path))
    real = {"job-slurm-123": 3, "job-unit-imp_shell_0_fTE9HHdZvi3_service": 5,
            "job-unit-notebook_service": 7, "job-kernel-ib_core": 2}
    with Collectd(JOBS + "MaxJobs 5", interval=0.1, user="nobody") as collectd:
        assert of(settled(collectd), "count-job_qp") == {
            **real, "job-unit-user_1000_service": 30, "job-other": 0}
        device.hold_verbs(4, prefix=cgroups.enter(f"{SLURM}/job_124"))
        assert of(settled(collectd), "count-job_qp") == {
            **real, "job-slurm-124": 4, "job-other": 30}


def test_an_old_thread_does_not_make_a_new_cgroup_old(sim, cgroups):
    device = sim(user_verbs=True)
    home = manager(cgroups, 1000)
    holders = [device.hold_verbs() for _ in range(2)]
    time.sleep(1)
    options = ('Collect "jobs"\nJobMinAge 1\nJobPattern "loose" "/jobid/([0-9]+)/"\n'
               f'JobPattern "named" "/^/{home}/run-([0-9]+)/"')
    with Collectd(options, interval=0.1) as collectd:
        collectd.wait_for(OTHER, 2)
        made = time.time()
        for holder, path in zip(holders, ("jobid/1", "run-1")):
            procs = cgroups.enter(f"{home}/{path}")[-1]
            os.utime(procs.parent, (0, 0))
            procs.write_text(str(holder.pid))
        for series in ("job-loose-1/count-job_qp", "job-named-1/count-job_qp"):
            collectd.wait_for(series, 1)
            # Ages are in ticks of 10 ms, and so are the kernel's file times at worst.
            assert collectd.samples(series)[0].time >= made + 0.95
        assert collectd.log.count("matches in cgroups that user 1000 can name") == 1


def test_contexts_unsized_regions_and_a_driver_without_query_qp(sim, cgroups):
    mana, healthy = sim(user_verbs=True, query_qp=False), sim(user_verbs=True)
    jobs = {number: cgroups.enter(f"{SLURM}/job_{number}") for number in range(1, 5)}
    holders = {
        1: [healthy.hold_verbs(3, 1, 1, 100, prefix=jobs[1]),
            mana.hold_verbs(5, 2, 1, 20, prefix=jobs[1])],
        2: [mana.hold_verbs(7, prefix=jobs[2])],
        # A context is all that the kernel lists of a DevX user.
        3: [healthy.hold_verbs(0, 0, prefix=jobs[3])],
        4: [healthy.hold_verbs(1, 1, 1, size, prefix=jobs[4]) for size in (4096, 0)],
    }
    shown = [context["pid"] for context in rdma("resource", "show", "ctx")]
    with Collectd(JOBS, interval=0.1) as collectd:
        reading = settled(collectd)

        def by_job(series):
            return [reading.get(f"job-slurm-{number}/{series}") for number in jobs]

        assert by_job("count-job_ctx") == [2, 1, 1, 2] == [
            sum(shown.count(holder.pid) for holder in holders[number]) for number in jobs]
        assert by_job("count-job_qp") == by_job("count-job_qp_init") == [3, None, 0, 2]
        assert by_job("count-job_devices_left_out") == [1, 1, 0, 0]
        assert by_job("count-job_cq") == [3, 1, 0, 2]
        assert by_job("count-job_mr") == [2, 0, 0, 2]
        assert by_job("bytes-job_mr_bytes") == [120, 0, 0, None]
        assert set(collectd.history("job-slurm-1/count-job_qp")) == {3}
        assert collectd.log.count("cannot list the QPs of sim0") == 1
        assert collectd.log.count("job_mr_bytes is withheld") == 1
        assert collectd.latest("host-self/derive-read_errors") == 0


@pytest.mark.slow
def test_sums_go_on_without_a_device_that_stays_stuck(sim, cgroups):
    devices = [with_sets(sim) for _ in range(2)]
    job = cgroups.enter(f"{SLURM}/job_1")
    holders = [device.hold_verbs(qps, prefix=job) for device, qps in zip(devices, (2, 3))]
    series, left_out = "job-slurm-1/count-job_qp", "job-slurm-1/count-job_devices_left_out"
    total = f"job-slurm-1/{RETRIES}"
    with Collectd(JOBS, interval=0.2) as collectd:
        collectd.wait_for(series, 5)
        devices[0].hang("port")
        collectd.wait_for_log("withheld while sim0 is stuck")
        for device, holder in zip(devices, holders):
            device.set_qp_counters(holder.pid, packet_seq_err=9)
        collectd.wait_for(series, 3)
        assert settled(collectd).items() >= {left_out: 1, total: 9}.items()
        devices[0].release()
        collectd.wait_for(left_out, 0)
        assert settled(collectd).items() >= {series: 5, total: 9}.items()
        assert collectd.log.count("go on without sim0") == 1
