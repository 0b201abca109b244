# SPDX-License-Identifier: MIT
"""The mad group neither harms an older kernel nor takes ordinary replies for faults."""
import re

from lab import Collectd, run, wait_until
from lab.rdmastat import Repeating, rdmastat
from lab.stack import TRACING, mad_sender, our_instances

RECEIVED = TRACING / "events/ib_mad/ib_mad_recv_done_handler/format"


def test_a_tracepoint_that_can_sleep_is_never_enabled(sim, tmp_path):
    sim()
    # The lab has no kernel that old, so this is its format with the field that the fix removed.
    old = tmp_path / "format"
    old.write_text(RECEIVED.read_text().replace(
        "\n\nprint fmt", "\n\tfield:u16 pkey;\toffset:52;\tsize:2;\tsigned:0;\n\nprint fmt"))
    run("mount", "--bind", old, RECEIVED)
    try:
        with Collectd('Collect "+mad"', interval=0.1) as collectd:
            collectd.wait_for_log("mad cannot be collected: .*can sleep.*5c20311d76cb")
            collectd.wait_cycles(2)
            assert collectd.log.count("can sleep") == 1
            old.write_text("")
            collectd.wait_for_log("mad cannot be collected: .*format file cannot be read")
            assert not our_instances()
            assert not [name for name in collectd.series() if "-mad_" in name]
            run("umount", "--lazy", RECEIVED)
            collectd.wait_for("sim0-port1/derive-mad_tx")
    finally:
        if RECEIVED.stat().st_dev == old.stat().st_dev:
            run("umount", "--lazy", RECEIVED)


def test_ordinary_replies_are_no_faults(sim):
    sim()

    def examine(*statuses, health):
        """While the kernel repeats these replies: the table's counts of errors, and the doctor."""
        with Repeating("--timeout=30", "--collect=+mad", "--moved", 0.2) as stat, \
                mad_sender("sim0") as send:
            for status in statuses:
                send(0x03, 0x81, status, retries=10000)
            wait_until(lambda: re.search(r"mad_rx_error_sa_\w+ +\d+ +\+", stat.output), "a rise")
            stat.wait_reports(2)
            said = rdmastat("--timeout=30", "--collect=+mad", "doctor", "--verbose", 0.3,
                            status=health).stdout
            return {cell.rstrip("+") for cell in stat.column("sim0:1", "errors")} - {"-"}, said

    counts, said = examine(0x0300, 0x0001, health=0)
    assert counts == {"0"} and "sa_busy rose" in said and "no_records" not in said
    counts, said = examine(0x0700, health=1)
    assert counts - {"0"} and "sa_denied rose" in said
    for name, role in [("mad_tx_failed_cm_wr_flush_err", "flushes"),
                       ("mad_tx_failed_cm_general_err", "faults")]:
        said = rdmastat("--collect=mad", "explain", name).stdout
        assert said.count("counter of") == 1 and f"counter of {role}" in said
