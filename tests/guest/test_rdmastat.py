# SPDX-License-Identifier: MIT
"""rdmastat on a live kernel."""
import json
import os
import re
import signal
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import rdma, run, wait_until
from lab.common import PATIENCE
from lab.rdmastat import RDMASTAT, Repeating, number, port_rows, rdmastat, samples

SLOW = "--timeout=30"


def test_rates_and_none_across_a_reload(sim):
    device = sim(counters={"out_of_buffer": 0})
    device.pma_rates(port_rcv_data=50 * 10**9 // 32, port_xmit_data=10**9 // 32)
    with Repeating(SLOW, 0.2) as stat:
        def near(column, expected):
            cells = stat.column("sim0:1", column)[-3:]
            return len(cells) == 3 and statistics.median(map(number, cells)) == pytest.approx(
                expected, rel=0.1)

        wait_until(lambda: near("rx", 50e9) and near("rx%", 50) and near("tx", 1e9), "the rates")

    # Between two readings, and to a higher count.
    device.recreate()
    with Repeating(SLOW, 0.2) as stat:
        stat.wait_reports(1)
        worker = int(Path(f"/proc/{stat.process.pid}/task/{stat.process.pid}/children").read_text())
        os.kill(worker, signal.SIGSTOP)
        try:
            device.recreate()
            device.set_pma(port_rcv_data=10**12)
        finally:
            os.kill(worker, signal.SIGCONT)
        stat.wait_reports(3)
        assert set(stat.column("sim0:1", "rx")) == {"0", "-"}


def test_a_stuck_device_holds_up_neither_the_output_nor_the_exit(sim):
    sim()
    sim(counters=["out_of_buffer"]).hang("stats")
    # Side by side, since each mostly waits.
    with ThreadPoolExecutor() as pool:
        table, doctor, report = pool.map(
            lambda words, status: rdmastat("--timeout=2", *words.split(), status=status).stdout,
            ["1 1", "doctor 1", "-f json"], [0, 2, 0])
    assert {name: (row["state"], row["rx"]) for name, row in port_rows(table).items()} == {
        "sim0:1": ("active", "0"), "sim1": ("stuck", "-")}
    assert doctor.startswith("RDMA CRITICAL - sim1: device is stuck")
    assert samples(report)["self", "stuck", "sim1"]["value"] == 1


def test_doctor_names_the_source_and_a_fix_that_works(sim):
    device = sim()
    device.set_pma(link_downed=255)
    device.pma_rates(port_rcv_errors=200)
    text = " ".join(rdmastat(SLOW, "doctor", "--verbose", 0.2, status=1).stdout.split())
    for phrase in ("by MAD", "traffic 64 bits", "link_downed is saturated",
                   "port_rcv_errors rose by", "reseat the cable"):
        assert phrase in text
    device.pma_rates(port_rcv_errors=0)
    run(*re.search(r"perfquery -R -C \S+ -P \d+ \d+ \d+ 0x\w+", text)[0].split())
    # By descriptor, as another user may not be able to reach the checkout.
    with open(RDMASTAT) as program:
        text = rdmastat(SLOW, "doctor", "-v", 0.01, user=65534, pass_fds=[program.fileno()],
                        executable=f"/proc/self/fd/{program.fileno()}").stdout
    assert "from sysfs, because" in text and "run as root" in text


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGKILL])
def test_every_ending_switches_optional_counters_off(sim, ending):
    device = sim(counters=["out_of_buffer"], optional_counters=["cc_rx_ce_pkts"])
    command = [RDMASTAT, SLOW, "--optional-counter", "*", "-f", "json", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdout.readline()
        switched_on = device.queries()["optional_switches"]
        if ending == signal.SIGPIPE:
            process.stdout.close()
        else:
            process.send_signal(ending)
        assert process.wait(PATIENCE) == -ending and switched_on == 1
        wait_until(lambda: device.queries()["optional_switches"] == 2, "the counter to go off")
    assert "cc_rx_ce_pkts" not in json.dumps(rdma("statistic", "mode"))


@pytest.fixture
def cgroup():
    path = Path('/sys/fs/cgroup/rdmastat-a "b", c\\')
    path.mkdir()
    yield path
    wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
    path.rmdir()


def test_labels_of_real_traffic_and_of_a_job(cgroup, rxe, sim):
    rxe.traffic(2)
    sim(user_verbs=True).hold_verbs(qps=3, prefix=[
        "sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup])
    found = samples(rdmastat(SLOW, "-f", "json", "--collect=+jobs", "--job-min-age=0",
                             "--job-pattern", "odd=/rdmastat-(.*)/").stdout)
    packets = found["port", "tx_packets", "rxe0"]
    assert packets["netdev"] == rxe.link and packets["value"] > 0
    job = found["job", "job_qp", 'a "b", c\\']
    assert (job["job_kind"], job["value"]) == ("odd", 3)

    series = {f"{sample['type']}-{name}" for (scope, name, _), sample in found.items()
              if scope == "job"}
    assert set(re.findall(r"collectd +(\S+)", rdmastat("explain", *series).stdout)) == series


def test_explain_knows_each_counter_as_perfquery_prints_it(sim):
    sim(pma="wide_errors")
    printed = set(re.findall(r"^(\w+):", run("perfquery") + run("perfquery", "-x"), re.M))
    names = {name for name in printed if "Select" not in name}
    assert len(names) > 20
    assert set(re.findall(r"perfquery +(\w+)$", rdmastat("explain", *names).stdout, re.M)) == names
