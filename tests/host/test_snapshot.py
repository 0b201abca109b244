# SPDX-License-Identifier: MIT
"""rdmastat snapshot, of saved trees. tests/guest/test_snapshot_live.py has those of a live host."""
import os
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from lab import Collectd, wait_until
from lab.common import PATIENCE
from lab.node_tree import (BUS, EVERYTHING, IB, VF, links_to_text, make_node, named, pad_with_nuls,
                           report, write)
from lab.rdmastat import RDMASTAT, rdmastat

DEVICE = f"{BUS}/{IB}/infiniband/mlx5_0"
MARK = "UNFINISHED-SNAPSHOT"


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "sys")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def snapshot(source, directory, *flags, **popen):
    return rdmastat("--sysfs-root", source, *flags, "snapshot", directory, **popen)


def read(root, *flags):
    return report("--sysfs-root", root, *flags)


def contents(root):
    return {str(path.relative_to(root)): path.readlink() if path.is_symlink() else
            path.is_dir() or path.read_bytes() for path in root.rglob("*")}


def assert_closed(root):
    for path in root.rglob("*"):
        if path.is_symlink():
            assert not path.readlink().is_absolute() and path.resolve().is_relative_to(root), path
        elif path.is_file():
            assert b"secret" not in path.read_bytes(), path


@pytest.mark.parametrize("flags", [(), EVERYTHING, ("--device-name=pci",),
                                   ("--device-name=netdev", "--port=bond0")])
def test_the_same_report_with_any_options_after_tar_and_a_move(node, out, tmp_path, flags):
    write(node / DEVICE / "ports/1", {"cm_tx_msgs": {"req": 7}})
    done = snapshot(node, out)
    assert done.stderr == "" and "Saved a tree of 3 devices" in done.stdout
    assert_closed(out)
    expected = read(node, *flags)
    subprocess.run("tar cf sent.tar out; rm -r out sys; mkdir far; tar xf sent.tar -C far",
                   shell=True, cwd=tmp_path, check=True)
    assert read(tmp_path / "far/out", *flags) == expected
    assert any(key[0] == "rx_bytes" for key in expected[0])


def test_collectd_finds_what_the_stock_names_need(node, out):
    snapshot(node, out)
    with Collectd(f'SysfsRoot "{out}"\nNaming "infiniband"') as collectd:
        collectd.wait_for("mlx5_0:1/ib_sm_lid", 1, plugin="infiniband")


def test_flags_that_narrow_a_report_do_not_narrow_a_snapshot(node, out, tmp_path):
    snapshot(node, out)
    snapshot(node, tmp_path / "second", "--counter=state", "--collect=info")
    assert contents(tmp_path / "second") == contents(out)


def test_a_snapshot_of_a_snapshot_is_the_same(node, out, tmp_path):
    (node / DEVICE / "ports/1/counters/symbol_error").write_text("")
    assert snapshot(node, out).stderr == snapshot(out, tmp_path / "second").stderr != ""
    assert contents(tmp_path / "second") == contents(out)


@pytest.mark.parametrize("damage", [links_to_text, pad_with_nuls])
def test_of_a_damaged_copy(node, out, damage):
    expected = read(node)
    damage(node)
    snapshot(node, out)
    assert read(out) == expected
    assert (out / "class/infiniband/mlx5_0").is_symlink()


@pytest.mark.parametrize("part", ["class", "class/infiniband"])
def test_of_a_part_of_sysfs(node, out, tmp_path, part):
    subprocess.run(["cp", "-rL", node / part, tmp_path / "part"], stderr=subprocess.DEVNULL)
    snapshot(tmp_path / "part", out)
    assert read(out) == read(tmp_path / "part")
    assert named(read(out)[0], "driver_info", "mlx5_0")
    assert_closed(out)


def test_only_the_selected_ports_are_read(node, out):
    shutil.copytree(node / DEVICE / "ports/1", node / DEVICE / "ports/2")
    done = snapshot(node, out, "--port=mlx5_0:2")
    assert "1 device," in done.stdout and "Give the same --port" in done.stdout
    assert "mlx5_0:2" in (out / "README").read_text()
    assert read(out, "--port=mlx5_0:2") == read(node, "--port=mlx5_0:2")
    assert os.listdir(out / "class/infiniband") == ["mlx5_0"]
    assert not (out / DEVICE / "ports/1/counters").exists() and not (out / BUS / VF).exists()


def test_nothing_is_saved_that_no_report_reads(node, out):
    write(node / BUS / VF, {"vpd": "secret"})
    snapshot(node, out)
    assert not [path for path in contents(out)
                if Path(path).name in ("config", "resource0", "node_desc", "vpd", "unrelated0")]


def test_it_says_when_there_are_serial_numbers(node, out, tmp_path):
    assert "by their GUIDs.\n" in snapshot(node, tmp_path / "first").stdout
    write(node / DEVICE, {"hca_type": "MT4129"})
    (node / BUS / IB / "vpd").write_bytes(b"\x82\x04\x00card\x90\x0b\x00SMDL=SW_MNG\x78")
    assert "by their GUIDs, serial numbers.\n" in snapshot(node, out).stdout
    assert "serial numbers" in (out / "README").read_text()
    assert read(out) == read(node) and "nvswitch_management" in str(read(out)[0])


def test_a_saved_failure_is_a_failure_again(node, out):
    (node / DEVICE / "ports/1/hw_counters/out_of_buffer").write_text("read error 5: any words\n")
    assert ("could not read class/infiniband/mlx5_0/ports/1/hw_counters/out_of_buffer: "
            "Input/output error") in snapshot(node, out).stderr
    values, messages = read(out)
    assert not named(values, "out_of_buffer", "mlx5_0")
    assert "cannot read hw_counters/out_of_buffer: Input/output error" in messages


@pytest.mark.parametrize("entry, target", [
    ("fw_ver", "{outside}/file"), ("fw_ver", "../../../../../../outside/file"),
    ("hw_counters", "{outside}"), ("hw_counters", "../../../../../../outside"),
    ("hw_counters", "missing/../../../../../../../outside"), ("hw_counters", "hw_counters"),
])
def test_a_link_out_of_the_source_is_not_followed(node, out, tmp_path, entry, target):
    write(tmp_path / "outside", {"file": "secret"})
    (node / DEVICE / entry).unlink(missing_ok=True)
    (node / DEVICE / entry).symlink_to(target.format(outside=tmp_path / "outside"))
    assert "a link on the way leaves the tree" in snapshot(node, out).stderr
    assert_closed(out)
    assert not (out / DEVICE / entry).exists()
    assert contents(tmp_path / "outside") == {"file": b"secret\n"}


def test_absolute_links_keep_their_meaning(node, out):
    for link, target in [("class/infiniband/mlx5_0", node / DEVICE),
                         (f"{BUS}/{IB}/driver", "/nowhere/drivers/mlx5_core")]:
        (node / link).unlink()
        (node / link).symlink_to(target)
    snapshot(node, out)
    assert_closed(out)
    assert read(out) == read(node)


@pytest.mark.parametrize("make, cause", [
    ("mkdir out; touch out/.hidden", "it is not empty"),
    ("mkdir -p out/empty", "it is not empty"),
    ("echo text > out", "it is not a directory"),
    ("mkdir empty; ln -s empty out", "it is a link"),
    ("ln -s missing out", "it is a link"),
])
@pytest.mark.parametrize("end", ["", "/"])
def test_it_overwrites_nothing(node, out, tmp_path, make, cause, end):
    subprocess.run(make, shell=True, cwd=tmp_path, check=True)
    before = contents(tmp_path)
    assert cause in snapshot(node, f"{out}{end}", status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [".", "new/and/deep/", "it's a\\b $x", "./-dash"])
def test_the_commands_that_it_prints_work(node, out, name):
    out.mkdir()
    words = shlex.split(snapshot(node, name, cwd=out).stdout.split("To read it: ")[1])
    assert report(*words[1:], cwd=out) == read(node)


@pytest.mark.parametrize("words", [[], [""], ["a", "b"], ["a", "--format=json"]])
def test_usage(tmp_path, words):
    assert "snapshot" in rdmastat("snapshot", *words, status=2, cwd=tmp_path).stderr
    assert not os.listdir(tmp_path)


def test_without_a_device_or_inside_the_source_nothing_is_left(node, out):
    before = contents(node)
    assert "no selected RDMA device" in snapshot(node, out / "a/b", "--port=x", status=1).stderr
    assert "inside the tree" in snapshot(node, node / "class/infiniband/new", status=1).stderr
    assert not out.exists() and contents(node) == before


@pytest.mark.parametrize("limit", [0, 12, 100], ids=["at once", "halfway", "at the README"])
def test_a_write_that_fails_leaves_the_directory_as_it_was(node, out, limit):
    out.mkdir()
    done = snapshot(node, out, status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "nothing was saved: cannot write to" in done.stderr and "File too large" in done.stderr
    assert not os.listdir(out)


def block(node):
    """Opening a pipe waits for ever, as reading from a stuck driver does."""
    (node / DEVICE / "ports/1/state").unlink()
    os.mkfifo(node / DEVICE / "ports/1/state")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_half_tree_passes_for_a_whole_one(node, out, number):
    block(node)
    with subprocess.Popen([RDMASTAT, "--sysfs-root", node, "-t60", "snapshot", out],
                          start_new_session=True) as process:
        wait_until((out / MARK).exists, "the mark")
        assert "it is not empty" in snapshot(node, out, status=1).stderr
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == -number
    if number == signal.SIGKILL:
        assert "was not finished" in rdmastat("--sysfs-root", out, status=2).stderr
    else:
        assert not out.exists()


def test_a_stuck_device_costs_only_its_own_counters(node, out):
    expected, _ = read(node)
    block(node)
    assert "the driver does not answer" in snapshot(node, out, "--timeout=1").stderr
    values, messages = read(out)
    assert "mlx5_0:1: cannot read the port's state: Connection timed out" in messages
    assert not named(values, "rx_bytes", "mlx5_0")
    for series in [("firmware_info", "mlx5_0"), ("rx_bytes", "mlx5_2")]:
        assert named(values, *series) == named(expected, *series) != []
