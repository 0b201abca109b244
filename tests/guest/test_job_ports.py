# SPDX-License-Identifier: MIT
"""A port's traffic and faults by job: real contexts in real cgroups, and counts that are exact."""
import contextlib
import os
import re
import signal
import subprocess

import pytest
from test_jobs import JOBS, SLURM, cgroups, end, of, with_sets  # noqa: F401

from lab import Collectd, rdma, rdma_statistic, run, wait_until
from lab.common import PATIENCE, helper
from lab.rdmastat import RDMASTAT, Repeating, job_rows, number, port_rows, rdmastat, samples
from lab.watch import LIBRARY

RX, TX = "total_bytes-job_port_rx", "total_bytes-job_port_tx"
ALONE, SHARED = "derive-job_port_microseconds", "derive-job_port_shared_microseconds"
TIMEOUTS = "errors-job_port_local_ack_timeout_err"
OTHER = "job-other"
# The simulator counts data in words of this many bytes.
WORD = 4
one_kernel = pytest.mark.skipif("RDMA_PRELOAD" in os.environ,
                                reason="it starts rdmastat often, which is slow under sanitizers")


@pytest.fixture
def hold(cgroups):  # noqa: F811
    """Open a device in a Slurm job or a cgroup. As with DevX, the kernel lists no QP by default."""
    def call(device, job, qps=0):
        path = f"{SLURM}/job_{job}" if isinstance(job, int) else job
        return device.hold_verbs(qps, min(qps, 1), prefix=cgroups.enter(path))

    return call


def slurm(job):
    return f"job-slurm-{job}"


@contextlib.contextmanager
def between_readings(collectd):
    os.kill(collectd.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(collectd.pid, signal.SIGCONT)


def wait_rise(collectd, job, series):
    """Wait until an interval that began after this call has counted in that series of seconds."""
    name = f"{job}/{series}"
    collectd.wait_cycles(1, name)
    before = collectd.latest(name)
    collectd.wait_for(name, lambda value: value > before)


def last_values(collectd, series):
    """Of every job that has ever had this series, but for those with 0."""
    latest = of({name: collectd.latest(name) for name in collectd.series()
                 if name.endswith(series)}, series)
    return {job: value for job, value in latest.items() if value}


def wait_totals(collectd, series, expected):
    with contextlib.suppress(AssertionError):
        collectd.wait_until(lambda: last_values(collectd, series) == expected)
    assert last_values(collectd, series) == expected


def assert_sound(collectd):
    """Each series starts at 0, never falls, and has times that collectd takes."""
    for name in collectd.series():
        if "job_port" in name:
            times, _, values = map(list, zip(*collectd.samples(name)))
            assert values[0] == 0 and values == sorted(values), name
            assert times == sorted(set(times)), name
    assert "too old" not in collectd.log


def test_alone_shared_handed_over_and_ended_by_an_error(sim, hold, cgroups):  # noqa: F811
    device = sim(user_verbs=True, counters={"local_ack_timeout_err": 500, "np_cnp_sent": 0})
    run("rdma", "statistic", "qp", "set", "link", "sim0/1", "auto", "pid", "on")
    device.set_pma(port_rcv_data=10**6, symbol_error=9)
    expected = {}

    def receive(words, job):
        device.add_pma(port_rcv_data=words)
        expected[job] = expected.get(job, 0) + WORD * words

    hold(device, "system.slice/storage.service")
    hold(device, "system.slice/agent-7.service")
    options = JOBS + 'BackgroundService "storage" "/^agent-/" "/session/"'
    with Collectd(options, interval=0.1, user="nobody") as collectd:
        wait_rise(collectd, OTHER, ALONE)
        receive(1, OTHER)
        wait_totals(collectd, RX, expected)

        # Two processes are one job, and the services do not share with it.
        first = [hold(device, 1), hold(device, f"{SLURM}/job_1/step_0")]
        wait_rise(collectd, slurm(1), ALONE)
        receive(2**33, slurm(1))
        device.add_pma(port_xmit_data=5, port_xmit_packets=6, port_rcv_packets=7, symbol_error=8)
        wait_totals(collectd, RX, expected)
        for series, value in [(TX, WORD * 5), ("packets-job_port_tx", 6),
                              ("packets-job_port_rx", 7), ("errors-job_port_symbol_error", 8)]:
            wait_totals(collectd, series, {slurm(1): value})
        assert collectd.latest(f"{slurm(1)}/count-job_qp") == 0

        # Another job, a process in no job, and a user's session that the option matches.
        for place in (2, "nowhere", "user.slice/user-1000.slice/session-3.scope"):
            guest = hold(device, place)
            wait_rise(collectd, slurm(1), SHARED)
            receive(100, OTHER)
            wait_totals(collectd, RX, expected)
            end(guest)
            wait_rise(collectd, slurm(1), ALONE)

        shared = collectd.latest(f"{slurm(1)}/{SHARED}")
        with between_readings(collectd):
            for holder in first:
                end(holder)
            last = hold(device, 3, qps=1)
            receive(10_000, OTHER)
        wait_rise(collectd, slurm(3), ALONE)
        wait_totals(collectd, RX, expected)
        assert collectd.latest(f"{slurm(1)}/{SHARED}") > shared, "its last interval is not its own"

        # Its counter set and its cgroup go before the error is read.
        with between_readings(collectd):
            receive(1_000_000, slurm(3))
            device.set_qp_counters(last.pid, local_ack_timeout_err=7)
            end(last)
            cgroups.remove(f"{SLURM}/job_3")
        wait_totals(collectd, RX, expected)
        wait_totals(collectd, TIMEOUTS, {slurm(3): 7})

        wait_rise(collectd, OTHER, ALONE)
        receive(20, OTHER)
        wait_totals(collectd, RX, expected)
        collectd.wait_until(lambda: f"{slurm(3)}/{RX}" not in collectd.last_cycle(f"{OTHER}/{RX}"),
                            "the job to be forgotten")
        assert rdma_statistic("sim0")["local_ack_timeout_err"] == 507
        assert sum(expected.values()) == WORD * (device.true_pma()["port_rcv_data"] - 10**6)
        collectd.wait_for("sim0-port1/total_bytes-rx", WORD * 10**6 + sum(expected.values()))
    assert_sound(collectd)
    assert not [name for name in collectd.series() if "job_port_np_cnp_sent" in name]
    # Every moment is someone's, once.
    timed = collectd.samples(f"{OTHER}/{ALONE}")
    assert sum(last_values(collectd, ALONE).values()) / 1e6 == pytest.approx(
        timed[-1].time - timed[0].time, abs=0.01)


def test_rails_of_their_own_through_a_rename_a_reload_and_a_hang(sim, hold):
    devices = [sim(user_verbs=True, ports=2, device_counters=["local_ack_timeout_err"]),
               sim(user_verbs=True), sim(user_verbs=True)]
    for device, job in zip(devices, (1, 1, 2)):
        hold(device, job)

    def send(*words):
        for device, count in zip(devices, words):
            device.add_pma(port_xmit_data=count)

    with Collectd(JOBS, interval=0.1) as collectd:
        for job in (1, 2):
            wait_rise(collectd, slurm(job), ALONE)
        send(1, 10, 100)
        devices[0].add_counters(local_ack_timeout_err=3, port=0)
        wait_totals(collectd, TX, {slurm(1): WORD * 12, slurm(2): WORD * 100})
        wait_totals(collectd, TIMEOUTS, {slurm(1): 3})

        with between_readings(collectd):
            devices[1].rename("renamed")
            send(0, 1000, 0)
        wait_totals(collectd, TX, {slurm(1): WORD * 1012, slurm(2): WORD * 100})

        # Sharing one rail takes nothing from the job's other.
        hold(devices[1], 2)
        wait_rise(collectd, slurm(1), SHARED)
        send(5, 7, 9)
        totals = {slurm(1): WORD * 1022, slurm(2): WORD * 109, OTHER: WORD * 7}
        wait_totals(collectd, TX, totals)

        # The new registration's counters start again, and so do its contexts' ids.
        devices[2].recreate()
        hold(devices[2], 3)
        wait_rise(collectd, slurm(3), ALONE)
        send(0, 0, 2)
        totals[slurm(3)] = WORD * 2
        wait_totals(collectd, TX, totals)

        # A stuck device delays no other's job, and loses none of its own counts.
        devices[2].hang("port")
        collectd.wait_for("host-self/count-stuck_devices", 1)
        send(1, 0, 30)
        totals[slurm(1)] += WORD * 2
        wait_totals(collectd, TX, totals)
        devices[2].release()
        totals[slurm(3)] = WORD * 32
        wait_totals(collectd, TX, totals)

        # Nor does a group that is held up for more readings than can wait for it.
        devices[0].hang("qp")
        collectd.wait_until(devices[0].waiting, "the group to hang")
        for _ in range(2):
            send(0, 0, 500)
            collectd.wait_cycles(9, "sim2-port1/total_bytes-tx")
        devices[0].release()
        wait_totals(collectd, TX, {**totals, slurm(3): WORD * 1032})
    assert_sound(collectd)


def test_jobs_that_come_and_go_between_rare_readings(sim, hold, cgroups):  # noqa: F811
    """Each line of input is a cycle, so the group has its turn only in every twelfth."""
    device = sim(user_verbs=True, counters=["local_ack_timeout_err"])
    with Repeating("--on-stdin", "-f", "json", "--collect=+jobs", "--job-min-age=0",
                   "--timeout=30", "--collect-interval=jobs=12") as running:
        def cycles(count):
            wanted = running.output.count("\n") + count
            running.process.stdin.write(b"\n" * count)
            running.process.stdin.flush()
            wait_until(lambda: running.output.count("\n") == wanted, "the reports")

        cycles(1)
        for job in (1, 2):
            holder = hold(device, job, qps=1)
            cycles(3)
            device.add_pma(port_rcv_data=10**job)
            device.add_counters(local_ack_timeout_err=job)
            end(holder)
            cgroups.remove(f"{SLURM}/job_{job}")
            cycles(1)
        assert device.queries()["qp"] <= 2, "more than the kernel's own QPs were listed"
        device.add_pma(port_rcv_data=1000)
        cycles(16)
        last = samples(running.output.splitlines()[-1])
    assert {job: last["job", "job_port_rx_bytes", job]["value"] for job in ("1", "2", None)} == {
        "1": WORD * 10, "2": WORD * 100, None: WORD * 1000}
    assert [last["job", "job_port_local_ack_timeout_err", job]["value"] for job in "12"] == [1, 2]


def test_a_rare_driver_reading_and_a_job_too_young(sim, hold):
    device = sim(user_verbs=True, counters=["local_ack_timeout_err"])
    holder = hold(device, 1)
    with Collectd(JOBS + 'CollectInterval "driver" 1\nCollectInterval "jobs" 0.3',
                  interval=0.1) as collectd, \
            Collectd('Collect "+jobs"\nJobMinAge 3600', interval=0.1) as strict:
        wait_rise(collectd, slurm(1), ALONE)
        wait_rise(strict, OTHER, ALONE)
        collectd.wait_cycles(1, "sim0-port1/errors-local_ack_timeout_err")
        device.add_counters(local_ack_timeout_err=4)
        end(holder)
        wait_totals(collectd, TIMEOUTS, {slurm(1): 4})
        wait_totals(strict, TIMEOUTS, {OTHER: 4})
    assert_sound(collectd)


def test_an_uncabled_port_failing_counters_and_a_port_that_functions_share(sim, hold):
    device = sim(user_verbs=True, ports=2, roce=True)
    parent = sim(user_verbs=True, sriov_numvfs=2)
    device.set(port=2, state="down", phys_state="polling")
    hold(device, 1)
    hold(parent, 2)
    with Collectd(JOBS + 'PortCounterSource "mad"', interval=0.1) as collectd:
        wait_rise(collectd, slurm(1), ALONE)
        wait_rise(collectd, slurm(2), SHARED)
        device.add_pma(port=1, port_rcv_data=3)
        parent.add_pma(port_rcv_data=50)
        wait_totals(collectd, RX, {slurm(1): WORD * 3, OTHER: WORD * 50})

        # A total that stood still would say that the job moved nothing.
        device.set(port=1, fail_counters=True, fail_extended=True)
        collectd.wait_until(lambda: f"{slurm(1)}/{RX}" not in collectd.last_cycle(
            f"{slurm(1)}/count-job_qp"), "the job's traffic to be withheld")
        collectd.wait_cycles(2, f"{slurm(1)}/count-job_qp")
        published = collectd.samples(f"{slurm(1)}/{RX}")
        device.add_pma(port=1, port_rcv_data=4)
        collectd.wait_cycles(2, f"{slurm(1)}/count-job_qp")
        assert collectd.samples(f"{slurm(1)}/{RX}") == published
        device.set(port=1, fail_counters=False, fail_extended=False)
        wait_totals(collectd, RX, {slurm(1): WORD * 7, OTHER: WORD * 50})
    assert_sound(collectd)


def test_optional_byte_counters_of_a_bound_set(sim, hold):
    names = ["rdma_tx_bytes", "rdma_rx_bytes"]
    device = sim(user_verbs=True, counters=["packet_seq_err"], optional_counters=names)
    run("rdma", "statistic", "qp", "set", "link", "sim0/1", "auto", "pid", "on")
    hold(device, 1, qps=1)
    with Collectd(JOBS + 'OptionalCounter "rdma_tx_bytes"', interval=0.1) as collectd:
        collectd.wait_for("sim0-port1/total_bytes-rdma_tx_bytes")
        holders = {job: hold(device, job, qps=1) for job in (2, 3)}
        for job, holder in holders.items():
            device.set_qp_counters(holder.pid, rdma_tx_bytes=job << 40)
        shown = {entry["pid"]: entry.get("rdma_tx_bytes")
                 for entry in rdma("statistic", "qp", "show")}
        assert [shown[holder.pid] for holder in holders.values()] == [2 << 40, 3 << 40]
        wait_totals(collectd, "total_bytes-job_rdma_tx_bytes",
                    {slurm(2): 2 << 40, slurm(3): 3 << 40})
    # Neither a counter that is off, nor one that came after the job's QPs, is shown as 0.
    assert {name for name in collectd.series() if "job_rdma_" in name} == {
        f"{slurm(job)}/total_bytes-job_rdma_tx_bytes" for job in holders}


@one_kernel
def test_the_table_and_doctor(sim, hold):
    own, shared = sim(user_verbs=True, counters=["out_of_buffer"]), with_sets(sim)
    hold(own, 1, qps=3)
    hold(shared, 2)
    own.pma_rates(port_rcv_data=10**8, port_xmit_data=10**6)
    shared.pma_rates(port_rcv_data=10**7)
    with_set = hold(shared, 3, qps=1)
    with Repeating("--collect=+jobs", "--timeout=30", 0.2) as running:
        def wait_row(job, **cells):
            def find():
                return [report for report in running.reports()[-5:]
                        if job_rows(report).get(job, {}).items() >= cells.items()]
            return wait_until(find, f"{cells} for {job}")[-1]

        report = wait_row("slurm 1", qps="3", errors="0", **{"alone%": "100"})
        jobs, ports = job_rows(report), port_rows(report)
        for job, port, cell in [("slurm 1", "sim0:1", "rx"), ("slurm 1", "sim0:1", "tx"),
                                ("other", "sim1:1", "rx")]:
            assert number(jobs[job][cell]) == pytest.approx(number(ports[port][cell]), rel=0.05)
        # What it moves is not known, which is not to say 0.
        assert jobs["slurm 2"] == {"qps": "0", "alone%": "0", "rx": "-", "tx": "-", "errors": "-"}
        assert max(map(len, report.splitlines())) == 80

        def wait_ever(job, column, cell):
            wait_until(lambda: cell in [job_rows(report).get(job, {}).get(column)
                                        for report in running.reports()], f"{cell} for {job}")

        own.add_pma(symbol_error=5)
        shared.set_qp_counters(with_set.pid, packet_seq_err=6)
        wait_ever("slurm 1", "errors", "5")
        wait_ever("slurm 3", "errors", "6+")
        hold(shared, 1)
        report = wait_row("slurm 1", errors="0+", **{"alone%": "50"})
        assert job_rows(report)["slurm 1"]["rx"].endswith("G+")

    assert job_rows(rdmastat("--collect=+jobs", "--timeout=30", 0.1, 1).stdout)[
        "slurm 1"]["rx"].endswith("G+")
    # A fault is judged once, at its port.
    own.counter_rates(out_of_buffer=1000)
    done = subprocess.run([RDMASTAT, "doctor", "0.2", "--collect=+jobs", "--timeout=30"],
                          stdout=subprocess.PIPE, text=True, timeout=PATIENCE)
    assert "out_of_buffer rose" in done.stdout and "job_port" not in done.stdout


@one_kernel
def test_a_device_that_fails_its_qp_queries_delays_no_first_report(sim, hold):
    failing, healthy = sim(user_verbs=True), sim(user_verbs=True)
    for device, job, qps in [(failing, 1, 2), (healthy, 1, 3), (healthy, 2, 4)]:
        hold(device, job, qps)
    failing.set(port=0, fail_qp=True)
    done = rdmastat("-f", "json", "--collect=+jobs", "--job-min-age=0", "--timeout=30")
    found = samples(done.stdout)
    assert [found["job", name, job]["value"] for job in "12"
            for name in ("job_qp", "job_devices_left_out")] == [3, 1, 4, 0]
    assert "cannot list the QPs of sim0: Input/output error" in done.stderr
    # One reading has no interval to give to anyone.
    assert not [name for _, name, _ in found if name.startswith("job_port")]
    alone = samples(rdmastat("-f", "json", "--collect=jobs", "--job-min-age=0",
                             "--timeout=30").stdout)
    assert [alone["job", "job_qp", job]["value"] for job in "12"] == [3, 4]
    assert re.findall(r"^job slurm (\d)\n  job_qp +(\d)", rdmastat(
        "--collect=jobs", "--timeout=30", 0.1, 1).stdout, re.M) == [("1", "3"), ("2", "4")]
    table = job_rows(rdmastat("--collect=+jobs", "--timeout=30", 0.1, 1).stdout)
    assert [table[f"slurm {job}"]["qps"] for job in (1, 2)] == ["3+", "4"]

    series, cqs = f"{slurm(1)}/count-job_qp", f"{slurm(1)}/count-job_cq"
    with Collectd(JOBS, interval=0.1) as collectd:
        collectd.wait_for(series, 3)
        collectd.wait_for(cqs)
        assert collectd.samples(series)[0].time == collectd.samples(cqs)[0].time
        assert "withheld: " not in collectd.log
        failing.set(port=0, fail_qp=False)
        collectd.wait_for(series, 5)
        # Now there is a line in which a passing fault would draw a dip.
        failing.set(port=0, fail_qp=True)
        collectd.wait_for_log("QPs of sim0, so their sums are withheld")
        collectd.wait_cycles(3, cqs)
        assert collectd.latest(series) == 5


def test_soft_roce_packets_and_a_fatal_error(rxe, cgroups):  # noqa: F811
    """The client fails with "receiver not ready", and is killed at once."""
    command = [*cgroups.enter(f"{SLURM}/job_1"), helper("verbs_client"),
               *"classic on rxe0 wait write 50 wait write 25 rnr die".split()]
    pairs = {"packets-job_port_tx": "sent_pkts", "packets-job_port_rx": "rcvd_pkts",
             "errors-job_port_retry_rnr_exceeded_err": "retry_rnr_exceeded_err"}
    with Collectd(JOBS, interval=0.1) as collectd, \
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        wait_rise(collectd, slurm(1), ALONE)
        client.stdin.write(b"\n")
        client.stdin.flush()
        assert [client.stdout.readline() for _ in range(2)] == [b"waiting\n"] * 2
        # At an MTU of 1,024, a block is five requests and two acknowledgements.
        wait_totals(collectd, "packets-job_port_tx", {slurm(1): 50 * 7})
        with between_readings(collectd):
            assert client.communicate(b"\n", PATIENCE)[0].startswith(b"13 ")
            cgroups.remove()
        counted = rdma_statistic("rxe0")
        assert counted["retry_rnr_exceeded_err"] == 1
        for series, name in pairs.items():
            wait_totals(collectd, series, {slurm(1): counted[name]})
    assert_sound(collectd)
    # Soft-RoCE counts no bytes.
    assert f"{slurm(1)}/{RX}" not in collectd.series()


def test_the_table_has_what_applications_report(rxe, cgroups):  # noqa: F811
    command = [*cgroups.enter(f"{SLURM}/job_1"), "env", f"LD_PRELOAD={LIBRARY}",
               helper("verbs_client"), *"classic on rxe0 write 1 wait write 50 rnr wait".split()]
    with Repeating("--collect=+jobs,+verbs", "--timeout=30", 0.2) as running:
        def column(name):
            return [job_rows(report).get("slurm 1", {}).get(name, "-")
                    for report in running.reports()]

        running.wait_reports(1)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
            wait_until(lambda: "100" in column("alone%") and "0" in column("posted"), "an idle job")
            client.stdin.write(b"\n")
            client.stdin.flush()
            wait_until(lambda: "1" in column("failed"), "its failure")
            running.wait_reports()
            client.communicate(b"\n", PATIENCE)
        assert [cell for cell in column("failed") if cell not in ("-", "0")] == ["1"]
        assert max(number(cell) for cell in column("posted") if cell != "-") > 0
        assert max(map(len, running.reports()[-1].splitlines())) == 80
