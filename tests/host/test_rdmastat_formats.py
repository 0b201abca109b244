# SPDX-License-Identifier: MIT
"""rdmastat's machine formats, read back by promtool, node_exporter and InfluxDB."""
import os
import re
import resource
from urllib.parse import unquote

import pytest

from lab import CHECKOUT, wait_until
from lab.rdmastat import Repeating, rdmastat, samples
from lab.servers import InfluxDB, NodeExporter, promtool
from lab.tree import SavedTree

BIG = 2**63 - 1
ODD = ['q"uote', "back\\", "back\\,x", "new\nline", "a, b=c", "esc\x1b\x9b", "bad\udcff", "bad%FF",
       "é€😀", "100%", "a.b", "a_b", "a b", "A_B", "time", "port", "+++", "hw_state", "state"]


@pytest.fixture
def tree(tmp_path):
    tree = SavedTree(tmp_path / "sys")
    tree.add_port("mlx5_0", hw_counters={"rx_bytes": BIG, "ip4InOctets": 3},
                  counters={"port_rcv_data": 2**40, "symbol_error": 7, "link_downed": 255})
    tree.write("mlx5_0", None, hw_counters={"rx_bytes": 5})
    tree.flag = f"--sysfs-root={tree.root}"
    return tree


@pytest.fixture
def odd_tree(tree):
    """Each odd name is a device, and a counter of the device "odd", with its position as value."""
    for position, name in enumerate(ODD):
        tree.add_port(name, counters={"symbol_error": position})
    tree.add_port("odd", pma=False, hw_counters={name: n for n, name in enumerate(ODD)})
    return tree


def report(tree, form, *flags):
    return rdmastat(tree.flag, "--format", form, *flags).stdout


def decoded(text):
    return unquote(text, errors="surrogateescape")


def parse_prometheus(text):
    """A list of (family, labels, value)."""
    def unescaped(value):
        return decoded(re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], value))

    return [(name, {k: unescaped(v) for k, v in re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels)},
             float(value)) for name, labels, value in re.findall(r"^(\w+)(.*) (\S+)$", text, re.M)]


def check_odd_names(devices, counters):
    """Both map decoded names to values."""
    assert {name: devices[name] for name in ODD} == {name: n for n, name in enumerate(ODD)}
    # The last two are both hw_state to the core, and so are told apart by a hash.
    assert [counters[name] for name in ODD[:-2]] == list(range(len(ODD) - 2))
    assert sorted(counters.values()) == list(range(len(ODD)))


def test_json(odd_tree):
    text = report(odd_tree, "json")
    found = samples(text)
    assert text[:-1].isprintable()
    common = found["port", "rx_bytes", "mlx5_0"]
    assert common.pop("time_ns") > 10**18
    assert common == {"scope": "port", "device": "mlx5_0", "port": 1, "name": "rx_bytes",
                      "value": 2**42, "unit": "bytes", "kind": "counter", "type": "total_bytes",
                      "help": "Bytes received."}
    assert found["driver", "rx_bytes", "mlx5_0"]["value"] == BIG
    assert found["device", "rx_bytes", "mlx5_0"]["value"] == 5
    check_odd_names(
        {decoded(key[2]): s["value"] for key, s in found.items() if key[1] == "symbol_error"},
        {decoded(key[1]): s["value"] for key, s in found.items() if key[::2] == ("driver", "odd")})


def test_influxdb_reads_the_numbers_back(odd_tree):
    odd_tree.write("mlx5_0", hw_counters={"current_rate": 2**63})
    with InfluxDB() as influx:
        influx.write(report(odd_tree, "influx"))
        ports = {decoded(row["device"]): row
                 for row in influx.rows("SELECT * FROM rdma_port GROUP BY *")}
        drivers = {row["device"]: row
                   for row in influx.rows("SELECT * FROM rdma_driver GROUP BY *")}
    assert [ports["mlx5_0"][key] for key in ("port", "rx_bytes", "link_rate")] == [
        "1", 2**42, 10**11]
    assert drivers["mlx5_0"]["rx_bytes"] == BIG and "current_rate" not in drivers["mlx5_0"]
    check_odd_names({name: row["symbol_error"] for name, row in ports.items()},
                    {decoded(key): value for key, value in drivers["odd"].items()
                     if value is not None and key not in ("time", "device", "port")})


def test_node_exporter_serves_the_file(odd_tree, tmp_path):
    folder = tmp_path / "textfiles"
    folder.mkdir()
    rdmastat(odd_tree.flag, "-f", "prometheus", "-o", folder / "rdma.prom", umask=0o077)
    assert [(file.name, file.stat().st_mode & 0o777) for file in folder.iterdir()] == [
        ("rdma.prom", 0o644)]
    written = (folder / "rdma.prom").read_text()
    assert f'rdma_driver_rx_bytes_total{{device="mlx5_0",port="1"}} {BIG}\n' in written
    with NodeExporter(folder) as exporter:
        served = parse_prometheus(exporter.metrics())
    port = {"device": "mlx5_0", "port": "1"}
    for expected in [("node_textfile_scrape_error", {}, 0),
                     ("rdma_port_rx_bytes_total", port, 2**42),
                     ("rdma_port_link_rate_bytes_per_second", port, 12.5e9),
                     ("rdma_port_saturated", {**port, "counter": "link_downed"}, 1),
                     ("rdma_device_rx_bytes_total", {"device": "mlx5_0"}, 5),
                     ("rdma_driver_ip4_in_octets_bytes_total",
                      {**port, "counter": "ip4InOctets"}, 3)]:
        assert expected in served
    assert sum(row[0].startswith("rdma_") for row in served) == len(parse_prometheus(written))
    check_odd_names(
        {labels["device"]: value for name, labels, value in served if "symbol_error" in name},
        {labels.get("counter") or name[len("rdma_driver_"):-len("_total")]: value
         for name, labels, value in served
         if name.startswith("rdma_driver") and labels["device"] == "odd"})


def test_the_whole_catalog_passes_promtool(tree):
    catalog = (CHECKOUT / "conf/counters.cfg").read_text()
    drivers, counters = catalog.split("\ncounters = (")
    names = set(re.findall(r'\bname = "([^"]+)"', counters))
    assert len(names) > 300
    # Names that only patterns describe, and the endings that Prometheus reserves.
    names |= {"TxWords", "RxTIDFullEr,32", "DcRxFlitVL15", "ip6InMcastOctets", "tcpInSegs",
              "Tx ATS", "iwInRdmaReads", "active_qp_count", "cur_total", "cur", "cur_sum", "novel"}
    bound = [*re.findall(r'bound_to = \["([^"]+)"', drivers), "other"]
    for driver in bound:
        folder = tree.device(driver) / "ports/1/hw_counters"
        tree.add_port(driver)
        (tree.device(driver) / "device").mkdir()
        (tree.device(driver) / "device/driver").symlink_to(f"../{driver}")
        folder.mkdir()
        for name in names:
            (folder / name).write_text("1\n")
    text = report(tree, "prometheus", "--timeout=30")
    assert promtool("check", "metrics", text=text) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.splitlines() if line[0] != "#"]
    assert len(set(series)) == len(series) > len(bound) * len(names)


def test_one_name_with_two_meanings(tree, tmp_path):
    site = tmp_path / "site.cfg"
    site.write_text(r'''
        drivers = ({ name = "x"; has_counters = ["is_x"]; },
                   { name = "y"; has_counters = ["is_y"]; });
        counters = ({ name = "w"; type = "errors"; help = "Usual."; },
                    { name = "w"; driver = "x"; type = "packets"; help = "Back\\slash."; },
                    { name = "w"; driver = "y"; type = "gauge"; help = "A level."; });''')
    for device in "axy":
        tree.add_port(device, hw_counters={"w": 1, f"is_{device}": 0})
    text = report(tree, "prometheus", "--catalog", site)
    assert promtool("check", "metrics", text=text) == (0, "")
    assert "# HELP rdma_driver_w_total Usual. On x:1: Back\\\\slash.\n" in text
    assert "# HELP rdma_driver_w A level.\n# TYPE rdma_driver_w gauge\n" in text


def test_a_failed_write_leaves_the_old_file(tree, tmp_path):
    folder = tmp_path / "textfiles"
    folder.mkdir()
    (folder / "rdma.prom").write_text("old\n")
    done = rdmastat(tree.flag, "-f", "prometheus", "-o", folder / "rdma.prom", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "rdma.prom: File too large" in done.stderr
    assert [file.read_text() for file in folder.iterdir()] == ["old\n"]


def test_output_replaces_only_regular_files(tree, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    done = rdmastat(tree.flag, "-f", "json", "-o", tmp_path / "pipe", status=1)
    assert "not a regular file" in done.stderr and (tmp_path / "pipe").is_fifo()


def test_execd_with_an_interval(tree):
    with Repeating(tree.flag, "-f", "influx", 0.02) as stat:
        stat.process.stdin.close()
        wait_until(lambda: "symbol_error=7i" in stat.output)
        tree.write("mlx5_0", counters={"symbol_error": 9})
        wait_until(lambda: "symbol_error=9i" in stat.output)


def test_execd_by_stdin(tree):
    with Repeating(tree.flag, "-f", "influx", "--on-stdin") as stat:
        for count in (10, 11):
            tree.write("mlx5_0", counters={"symbol_error": count})
            os.write(stat.process.stdin.fileno(), b"\n")
            wait_until(lambda: f"symbol_error={count}i" in stat.output)
        stat.process.stdin.close()
        wait_until(lambda: stat.process.poll() == 0, "its end")
        assert re.findall(r",symbol_error=(\d+)i", stat.output) == ["10", "11"]
