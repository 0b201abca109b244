# SPDX-License-Identifier: MIT
"""The scenario for all that needs a kernel. Its facts hold on every kernel of the lab."""
import contextlib
from pathlib import Path

from lab import Collectd, SimDevice, SoftRoce, perfquery, run, wait_until
from lab.stack import RDS_TRANSPORT_IB, nfs_mount, nfs_server, rds_traffic, send_mads, unload

from . import formats
from .observer import finished, on_demand, side_by_side
from .saved_trees import PMA

INTERVAL = 0.5
JOBS = ["slurmstepd.scope/job_123", "kubepods/pod0f3c9a1e-5b7d-4c2a-9e68-d41b7a20c355",
        "compat-a.service", "jobid/9.head"]
OPTIONS = """Collect "+jobs" "+mad" "+completions"
JobMinAge 0
JobPattern "pbs" "/jobid/([^/]+)/"
OptionalCounter "cc_rx_ce_pkts"
"""
FLAGS = ["--collect=+jobs,+mad,+completions", "--job-min-age=0",
         "--job-pattern=pbs=/jobid/([^/]+)/"]
# What depends on the kernel's version, on timing or on the readers' own MADs.
VARYING = "|".join([
    r"rxe0(?!.*(state|link_layer)$)",
    r"(?<![a-z])rds(?!.*(recv_delivered|connections_(tcp|loopback)))",
    r"mad_[rt]x(_perf_get\w*|_total)?$",
    r"nfs_",
    r"[ _-](qp|cq|pd|mr|cm_id)$(?<!job_qp)(?<!job_cq)(?<!job_mr)",
    r"ib_core",
])
IGNORED = "|".join([
    # Which other requests an unmount flushes is a matter of timing.
    r"^(?!.*nfs_client_recv_wr_flush_err).*_vendor_0x0(_total)?$",
    r"rxe0.*mad_[rt]x_cm_",
    r'job-kernel-(?!ib_core)|job_id="(?!ib_core)[^"]*" job_kind="kernel"',
    # One job shows all of a job's series.
    r"^(?!explain|.*slurm).*job_(qp_|cq|mr)",
    r"(?=.*sim1).*mad_",
])


@contextlib.contextmanager
def cgroup(path):
    """Yield the words that run a command in a new cgroup."""
    root = Path("/sys/fs/cgroup")
    (root / path).mkdir(parents=True)
    try:
        yield ["/run/busybox", "sh", "-c", 'echo $$ >"$0" && exec "$@"',
               root / path / "cgroup.procs"]
    finally:
        wait_until(lambda: "populated 0" in (root / path / "cgroup.events").read_text(),
                   "an empty cgroup")
        for folder in [Path(path), *Path(path).parents[:-1]]:
            (root / folder).rmdir()


def every_group(observer):
    with contextlib.ExitStack() as stack:
        for module in ("rds", "rpcrdma"):
            unload(module)
            stack.callback(unload, module)
        places = [stack.enter_context(cgroup(path)) for path in JOBS]
        rxe = stack.enter_context(SoftRoce())
        stack.enter_context(nfs_server(rxe.addresses))
        run("modprobe", "-a", "rds_rdma", "rds_tcp")
        device = stack.enter_context(SimDevice(
            "sim0", pma="wide_errors", user_verbs=True, device_counters={"cmds_err": 5},
            counters={"packet_seq_err": 0, "rx_write_requests": 6}))
        device.set_pma(PMA, port_rcv_data=2**40)
        roce = stack.enter_context(SimDevice("sim1", roce=True, pma=None, counters=["doorbells"],
                                             optional_counters=["cc_rx_ce_pkts", "cc_tx_cnp_pkts"]))
        run("rdma", "statistic", "qp", "set", "link", "sim0/1", "auto", "pid", "on")
        for number, place in enumerate(places, 1):
            holder = device.hold_verbs(number, 2, 3, 4096, prefix=place)
            device.set_qp_counters(holder.pid, packet_seq_err=10 * number)

        with contextlib.ExitStack() as running:
            daemon = running.enter_context(Collectd(OPTIONS, interval=INTERVAL))
            # Tracing and optional counters count from the first reading on.
            for series in ("sim0-port1/derive-mad_tx", "sim1-port1/packets-cc_rx_ce_pkts",
                           "host-completions/derive-nfs_client_flushed"):
                daemon.wait_for(series)
            readers = [running.enter_context(on_demand(form, *FLAGS)) for form in formats.PARSERS]
            side_by_side(lambda read: (read(), read()), readers)
            roce.set_counters(cc_rx_ce_pkts=7)
            send_mads("sim0", [(0x0a, 0x03, 0), (0x22, 0x42, 0), (0x03, 0x92, 0x0300),
                               (0x04, 0x81, 0x4000)])
            rds_traffic(*rxe.addresses, 3, RDS_TRANSPORT_IB)
            with nfs_mount(rxe.addresses[0]):
                pass
            observer.watch("every group", daemon)
            for read in readers:
                observer.settle("every group", read)

        observer.explain("explain", [
            "qp", "count-cm_id", "rdma_resources_mr", "recv_delivered", "errors-conn_reset",
            "connections_infiniband_connected", "job_qp", "count-job_qp_init", "job_mr_bytes",
            "mad_tx", "packets-mad_tx_perf_get", "mad_rx_error_sa_no_records", "mad_dropped_events",
            "nfs_client_failed", "nfs_server_flushed", "nfs_client_recv_wr_flush_err_vendor_0x0",
        ], observer.published("every group"))
        for flags in ("--max-jobs=0 --job-min-age=0", "--job-min-age=86400"):
            observer.reports(flags, "--collect=jobs", "--port=sim0", "--counter=job_qp",
                             *flags.split(), forms=["json"])
        for flags in (
            "--port-counter-source=sysfs --port=sim0 --counter=counter_source,link_downed",
            "--optional-counter=* --port=sim1 --collect=driver",
        ):
            observer.reports(flags, *flags.split(), forms=["json"])


def stuck_series(form):
    """A first reading may end before the device has been silent for long enough."""
    def once_stuck():
        facts = [fact for fact in read() if "stuck" in fact[1]]
        return any(name.endswith("stuck") for _, name, _ in facts) and facts

    with on_demand(form, "--timeout=2") as read:
        return wait_until(once_stuck, f"a stuck device in {form}")


def clearing_and_stuck(observer):
    with SimDevice("narrow", pma="narrow", counters=["doorbells"]) as device:
        device.set_pma(symbol_error=40000)
        options = 'ClearSaturating true\nCounter "symbol_error" "doorbells"'
        with Collectd(options, interval=INTERVAL) as daemon:
            daemon.wait_until(lambda: perfquery("narrow")["symbol_error"] == 0, "the clear")
            observer.watch("ClearSaturating", daemon)

            device.hang("stats")
            daemon.wait_for("host-self/count-stuck_devices", 1)
            for facts in side_by_side(stuck_series, formats.PARSERS):
                observer.add("stuck", facts)
            runs = side_by_side(lambda words: finished("--timeout=2", *words.split()),
                                ["0.1 1", "doctor 0.1", "-f json", "-f influx", "-f prometheus"])
            observer.add("stuck", formats.from_table(runs[0].stdout))
            observer.add("stuck", [("rdmastat", " ".join(done.args[2:]), str(done.returncode))
                                   for done in runs])
            device.release()
            daemon.wait_for("host-self/count-stuck_devices", 0)
            daemon.wait_cycles(2)
            observer.add("stuck", formats.from_notifications(daemon.notifications))


def kernel(observer, _folder):
    """Resources, RDS, jobs, MADs, completions, a netdev's label, clearing and a stuck device."""
    observer.varying, observer.ignored = f"{observer.varying}|{VARYING}", IGNORED
    every_group(observer)
    clearing_and_stuck(observer)
