# SPDX-License-Identifier: MIT
"""rdmastat for people, on saved trees: the table, flags, doctor, explain and the manual."""
import os
import pty
import re
import signal
import subprocess

import pytest

from lab import CHECKOUT, wait_until
from lab.common import PATIENCE
from lab.rdmastat import RDMASTAT, Repeating, port_rows, rdmastat, samples
from lab.tree import SavedTree

BRIEF = 0.02
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}


@pytest.fixture
def tree(tmp_path):
    tree = SavedTree(tmp_path / "sys")
    tree.add_port("mlx5_0")
    tree.flag = f"--sysfs-root={tree.root}"
    return tree


def table(tree, *flags):
    return rdmastat(tree.flag, *flags, BRIEF, 1).stdout


def doctor(tree, *flags, status):
    text = rdmastat(tree.flag, "doctor", *flags, BRIEF, status=status).stdout
    assert text.startswith(f"RDMA {['OK', 'WARNING', 'CRITICAL', 'UNKNOWN'][status]} - ")
    return text.splitlines()[0], " ".join(text.split())


def test_bare_prints_one_table_and_unknown_is_not_zero(tree):
    tree.add_port("mlx5_10", pma=False)
    tree.add_port("mlx5_2", **DOWN)
    tree.add_port("mlx5_3", counters={"symbol_error": 65535}, rate="2.5 Gb/sec (1X SDR)")
    text = rdmastat(tree.flag, "--expect-rate", "mlx5_3=100").stdout
    assert [line.split() for line in text.splitlines()[1:]] == [
        "mlx5_0:1 active 100G 0 0 0 0 0 0".split(),
        "mlx5_2:1 polling - 0 - 0 - - 0".split(),
        "mlx5_3:1 degraded 2.5G 0 0 0 0 0+ 1".split(),
        "mlx5_10:1 active 100G - - - - - -".split()]


def test_extremes_fit_80_columns(tree):
    name = "d" * 63
    tree.add_port(name, 255, rate="800 Gb/sec (4X XDR)", hw_counters={"out_of_sequence_err": 0},
                  counters={"port_rcv_data": 2**33})
    with Repeating(tree.flag, "--moved", BRIEF) as stat:
        stat.wait_reports(1)
        tree.write(name, 255, hw_counters={"out_of_sequence_err": 2**62},
                   counters={"port_rcv_data": 2**60})
        stat.wait_for(f"{name}:255", "errors", "4.61E")
        wait_until(lambda: set(stat.column(f"{name}:255", "rx")) - {"0", "-"}, "the traffic")
        assert stat.column(f"{name}:255", "link")[0] == "800G"
        assert re.search(rf"out_of_sequence_err +{2**62} +\+4.61E", stat.output)
        assert max(map(len, stat.output.splitlines())) == 80


def test_each_error_is_new_once_and_only_what_moved_is_listed(tree):
    tree.write("mlx5_0", counters={"symbol_error": 100, "link_downed": 9})
    with Repeating(tree.flag, "-m", BRIEF) as stat:
        stat.wait_reports(1)
        tree.write("mlx5_0", counters={"symbol_error": 107})
        stat.wait_for("mlx5_0:1", "errors", "7")
        stat.wait_reports()
        assert sum(map(int, stat.column("mlx5_0:1", "errors"))) == 7
        assert re.findall(r"^  (\w+) +(\d+) +(\S+)", stat.output, re.M) == [
            ("symbol_error", "107", "+7")]


def test_a_group_that_is_read_rarely_keeps_its_row_and_counts_once(tree):
    with Repeating(tree.flag, "--collect-interval", f"port={4 * BRIEF}", BRIEF) as stat:
        stat.wait_reports(1)
        tree.write("mlx5_0", counters={"symbol_error": 7})
        stat.wait_for("mlx5_0:1", "errors", "7")
        stat.wait_reports(5)
        assert stat.column("mlx5_0:1", "errors").count("7") == 1
        assert set(stat.column("mlx5_0:1", "state")) == {"active"}
        assert "No RDMA port" not in stat.output


@pytest.mark.parametrize("flags, told", [((), True), (("--notify=false",), False)])
def test_a_newcomer_has_no_rate_and_changes_are_told(tree, flags, told):
    with Repeating(tree.flag, *flags, BRIEF) as stat:
        stat.wait_reports(1)
        tree.add_port("mlx5_1", counters={"port_rcv_data": 10**12, "symbol_error": 5})
        tree.write("mlx5_0", **DOWN)
        stat.wait_for("mlx5_1:1", "rx", "0")
        stat.wait_for("mlx5_0:1", "state", "polling")
        stat.wait_reports()
        assert stat.column("mlx5_1:1", "rx")[0] == stat.column("mlx5_1:1", "errors")[0] == "-"
        assert ("mlx5_0:1: link is down" in stat.errors) == told


def test_count(tree):
    assert rdmastat(tree.flag, BRIEF, 3).stdout.count("PORT") == 3


def test_no_device(tmp_path):
    done = rdmastat("--sysfs-root", tmp_path, status=1)
    assert (done.stdout, done.stderr) == (
        "", f"rdmastat: no RDMA device in {tmp_path}/class/infiniband\n")
    report = samples(rdmastat("--sysfs-root", tmp_path, "-f", "json").stdout)
    assert report["self", "devices", None]["value"] == 0
    assert "no RDMA device" in rdmastat("--sysfs-root", tmp_path, "doctor", BRIEF, status=2).stdout


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(tree, env, coloured):
    terminal, ours = pty.openpty()
    rdmastat(tree.flag, BRIEF, 1, stdout=ours, env=env)
    assert (b"\x1b[" in os.read(terminal, 4096)) == coloured
    os.close(terminal)
    os.close(ours)


def test_names_cannot_steer_a_terminal(tree):
    odd = "a\x1b[2J\x9b\udcff\r|é"
    tree.add_port(odd, hw_counters={odd: 1}, **DOWN)
    outputs = [table(tree, "--all"), doctor(tree, "--port", odd, status=2)[1],
               rdmastat("explain", odd, status=1).stderr, rdmastat(f"--{odd}", status=2).stderr]
    for text in outputs:
        assert "a?[2J????" in text and "é" in text and text.replace("\n", "").isprintable()
    assert "|" not in outputs[1]


@pytest.mark.parametrize("flags, ports", [
    ("--port mlx5_0,mlx5_2:1", "02"), ("--port mlx5_0 --port=mlx5_1", "01"),
    ("--port /_[12]{1,2}:/,mlx5_0", "012"), ("--port mlx5_1 --ignore-selected", "02"),
    ("--port mlx5_1 --ignore-selected=false", "1"),
    ("--collect port,+jobs --job-pattern site=/a=(b)/ --naming rdma", "012")])
def test_lists_switches_and_pairs(tree, flags, ports):
    tree.add_port("mlx5_1")
    tree.add_port("mlx5_2")
    assert list(port_rows(table(tree, *flags.split()))) == [f"mlx5_{n}:1" for n in ports]


@pytest.mark.parametrize("words, message", [
    ("--nope", "unknown flag --nope;"), ("-mx", "unknown flag -x;"),
    ("--count 3", "unknown flag --count;"), ("--port", "--port needs a value"),
    ("--moved=1", "--moved takes no value"), ("-f xml", '-f: "xml" is not one of: table, json'),
    ("--collect port,jbs", '--collect: "jbs" is not one of: port,'),
    ("--expect-rate mlx5_0", '--expect-rate: "mlx5_0" is not of the form PORT=GBPS'),
    ("--expect-rate a=fast", '--expect-rate: "fast" is not a number of Gb/s'),
    ("--naming both", "--naming: only collectd"), ("--timeout 0", '--timeout: "0" is not'),
    ("nan", '"nan" is not a number of seconds'), ("docter", '"docter" is not'),
    ("1 0", 'the count "0"'), ("-- 1 -1", 'the count "-1"'), ("1 2 3", '"3" is one word too many'),
    ("-f json -m", "--moved and --all are for the table"), ("--on-stdin", "--on-stdin needs"),
    ("explain", "explain needs"), ("explain qp -f json", "-f does not go with explain")])
def test_refusals(words, message):
    done = rdmastat(*words.split(), status=2)
    assert done.stderr.startswith(f"rdmastat: {message}") and not done.stdout


@pytest.mark.parametrize("words, status", [("-f json", 1), ("--help", 1), ("doctor 0.02", 3)])
def test_a_write_error_is_an_error(tree, words, status):
    with open("/dev/full", "w") as full:
        done = rdmastat(tree.flag, *words.split(), stdout=full, status=status)
    assert "cannot write to standard output: No space left" in done.stderr


def test_a_closed_pipe_ends_it_before_the_next_report(tree):
    with subprocess.Popen([RDMASTAT, tree.flag, "-f", "json", "3600"], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == -signal.SIGPIPE and not process.stderr.read()


def test_a_signal_ends_it_while_nobody_reads(tree):
    tree.write("mlx5_0", hw_counters={f"counter_{n}": n for n in range(600)})
    with subprocess.Popen([RDMASTAT, tree.flag, "-f", "json", "0.01"], pipesize=4096,
                          stdout=subprocess.PIPE) as process:
        os.read(process.stdout.fileno(), 1)
        wait_until(lambda: process.terminate() or process.poll(), "its end")
        assert process.returncode == -signal.SIGTERM


def test_doctor_of_a_healthy_node(tree):
    tree.add_port("mlx5_1", counters={"symbol_error": 65535}, **DOWN)
    tree.write("mlx5_0", counters={"link_downed": 2, "port_rcv_data": 2**40})
    summary, text = doctor(tree, "--verbose", status=0)
    assert summary == "RDMA OK - 1 of 2 ports active"
    for phrase in ("from sysfs, because this is a saved tree", "errors 4 to 16 bits",
                   "not rising now: link_downed=2", "taken to be unused"):
        assert phrase in text


@pytest.mark.parametrize("files, flags, status, summary", [
    (DOWN, "--port mlx5_0,mlx5_1", 2, "mlx5_1:1: the link is down"),
    (DOWN, "--expect-rate /mlx5/=100", 2, "mlx5_1:1: the link is down"),
    (DOWN, "--port /mlx5/", 0, "1 of 2 ports active"),
    (DOWN, "--port mlx5_0 --ignore-selected", 2, "no port is active"),
    ({"state": "2: INIT"}, "", 1, "mlx5_1:1: the link is up, but the port is not active"),
    ({}, "--expect-rate mlx5_1:1=200", 1, "degraded: 100 Gb/s instead of 200"),
    ({}, "--expect-rate mlx5_9=200", 2, "no port matches --expect-rate mlx5_9"),
    ({}, "--port mlx5_0,mlx5_9", 2, "no port matches --port mlx5_9"),
    ({"rate": None}, "--expect-rate mlx5_1=200", 3, "the link's is not known"),
    ({"state": "junk"}, "", 3, "the port's state is not known (and 1 more: mlx5_1:1)"),
    ({"counters": {"link_downed": 255}}, "", 1, "link_downed is saturated at 8 bits"),
    ({"counters": {"link_downed": 255}}, "--counter link_downed --ignore-selected-counters", 0, ""),
    ({}, "--nope", 3, "unknown flag --nope"), ({}, "--format influx", 3, "text or json"),
    ({}, "--collect rds", 3, "doctor needs the group port")])
def test_doctor_verdicts(tree, files, flags, status, summary):
    tree.add_port("mlx5_1", **files)
    assert summary in doctor(tree, *flags.split(), status=status)[0]


@pytest.mark.parametrize("name, phrases", [
    ("symbol_error", ["suspect the cable", "errors-symbol_error", "16 bits"]),
    ("node1/rdma-mlx5_0-port1/errors-symbol_error", ["suspect the cable"]),
    ("rdma_port_symbol_error_total", ["suspect the cable"]),
    ("errors-RNR_sent", ["RNR sent meaning"]), ("total_bytes-rx", ["Bytes received."]),
    ("rx_bytes", ["rdma_port_rx_bytes_total", "rdma_driver_rx_bytes_total"]),
    ("port_xmit_data", ["total_bytes-tx", "times 4", "driver hfi1", "times 8"]),
    ("gauge-link_rate", ["bits per second"]), ("count-qp", ["Queue pairs in use."]),
    ("gauge-saturated_link_downed", ["ceiling", "The link went down"]),
    ("job_out_of_buffer", ["one job's share", "no receive buffer"]),
    ("job_mr_bytes", ["gauge, in bytes", "bytes-job_mr_bytes"])])
def test_explain(name, phrases):
    text = " ".join(rdmastat("explain", name).stdout.split())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_explain_suggests_and_knows_a_site_catalog(tmp_path):
    assert "similar names: symbol_error\n" in rdmastat("explain", "symbl_eror", status=1).stderr
    site = tmp_path / "site.cfg"
    site.write_text('counters = ({ name = "widgets"; type = "count"; help = "Ours."; });')
    assert "Ours." in rdmastat("--catalog", site, "explain", "widgets").stdout


def test_help_fits_80_columns_and_has_the_flags_of_the_manual():
    usage = rdmastat("--help").stdout
    in_help = re.findall(r"^  (?:-\w, )?--([a-z-]+)", usage, re.M)
    page = (CHECKOUT / "docs/man/rdmastat.1").read_text().replace("\\-", "-")
    assert len(in_help) > 20 and in_help == re.findall(r"^\.TP\n.*--([a-z-]+)", page, re.M)
    assert max(map(len, usage.splitlines())) <= 80
    assert re.fullmatch(r"rdmastat \d+\.\d+\.\d+\n", rdmastat("--version").stdout)
