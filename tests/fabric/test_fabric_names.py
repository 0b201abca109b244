# SPDX-License-Identifier: MIT
"""Descriptions come from other people's machines. They stay text, and apart, in every output."""
import json
import re

import pytest

from compat.formats import from_influx, from_prometheus
from lab.fabric_poller import Reading
from lab.ibsim import Ibsim
from lab.rdmastat import rdmastat
from lab.servers import promtool
from lab.topology import fat_tree

TREE = fat_tree(8, 8)


def guid(name):
    return f"{TREE.nodes[name].guid:#018x}"


# What each says of itself, and what it is then called.
NAMES = {
    "leaf0": (b'a"} 1\nfake{x="\\', 'a"} 1?fake{x="\\'),
    "leaf1": (b"!\x1b[2J\x9b\xff\xe2\x80\xae!", "!?[2J?????!"),
    "leaf2": ("a b,c=d/../%s é", "a b,c=d/../%s é"),
    "leaf3": ("x" * 64, "x" * 64),
    "leaf4": ("twin", f"twin {guid('leaf4')}"),
    "leaf5": ("twin\n", f"twin {guid('leaf5')}"),
    "leaf6": ("", guid("leaf6")),
    "leaf7": (f"twin {guid('leaf4')}", f"twin {guid('leaf4')} {guid('leaf7')}"),
    "spine0": ("row-1", f"row-1 {guid('spine0')}"),
    "spine1": ("row 1", f"row 1 {guid('spine1')}"),
    "spine2": ("spine2", "spine2"),
    "host2": ("spine2", f"spine2 {guid('host2')}"),
    "host3": (b'\\", x=\x07' + b"y" * 57, '\\", x=?' + "y" * 57),
}


@pytest.fixture(scope="module")
def fabric():
    for name, (description, _) in NAMES.items():
        TREE.describe(name, description)
    with Ibsim(TREE) as running:
        yield running


def output(fabric, *words):
    text = fabric.rdmastat("--collect", "fabric", *words).stdout
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text)
    return text


def labels(fabric, *words):
    return Reading(output(fabric, "--format", "json", *words), TREE).labels


def test_json(fabric):
    assert labels(fabric).items() >= {name: shown for name, (_, shown) in NAMES.items()}.items()


def test_prometheus(fabric):
    text = output(fabric, "--format", "prometheus")
    assert promtool("check", "metrics", text=text) == (0, "")
    facts = from_prometheus(text)
    assert all(name.startswith(("rdma_fabric_", "rdma_self_")) for _, name, _ in facts)
    assert len({section for section, name, _ in facts if name == "rdma_fabric_link_info"}) == 96
    assert r'node="a\"} 1?fake{x=\"\\",port="4",peer_node="\\\", x=?y' in text


def test_influx(fabric):
    facts = from_influx(output(fabric, "--format", "influx"))
    for field in ("link_info", "errors"):
        assert len({section for section, name, _ in facts if name == field}) == 96
    assert any('node="a b,c=d/../%' in section for section, _, _ in facts)


def test_the_table(fabric):
    lines = output(fabric, "0.1", "1").splitlines()
    for name in ("leaf0", "leaf1", "leaf2", "leaf7"):
        assert f"{NAMES[name][1]} port 8" in lines


def test_collectd(fabric):
    with fabric.collectd('Collect "fabric"') as collectd:
        collectd.wait_for("host-fabric/gauge-unreadable", 0)
    series = collectd.series()
    assert all(re.fullmatch(r"[\w-]+/\w+-\w+", name, re.ASCII) for name in series)
    assert sum(name.endswith("/errors-sum") for name in series) == 96


def test_the_node_name_map_as_the_diagnostics_read_it(fabric, tmp_path):
    path = tmp_path / "map"
    text = (f'# Row 4\n\n{guid("leaf4")} "rack 4 top" # new\n\t{guid("leaf4")}\t"ignored"\n'
            f'{guid("leaf0")} bare name\n{guid("spine2")}\n{guid("host5")} "gpu5"')
    path.write_text(text + "\n")
    expected = {"leaf4": "rack 4 top", "leaf0": "bare name", "host5": "gpu5", "spine3": "spine3"}
    theirs = fabric.run("ibnetdiscover", "--node-name-map", path)
    assert all(f'# "{name}"' in theirs for name in expected.values())
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        path.write_text(saved)
        assert labels(fabric, "--node-name-map", path).items() >= {
            **expected, "leaf5": "twin"}.items()

    # The longest names, which differ only where collectd's are cut.
    path.write_text("".join(f'{guid(name)} "{"n" * 96}"\n' for name in TREE.nodes))
    with fabric.collectd(f'Collect "fabric"\nNodeNameMap "{path}"') as collectd:
        collectd.wait_for("host-fabric/gauge-unreadable", 0)
    assert sum(bool(re.search(r"-port\d/gauge-link_n", name)) for name in collectd.series()) == 96


@pytest.mark.parametrize("line, cause", [
    ('0002000300000100 "octal"', '"0002000300000100" is not a GUID'),
    ('leaf1 "0x10"', '"leaf1" is not a GUID'),
    ('0x10000000000000000 "long"', '"0x10000000000000000" is not a GUID'),
    ('0x10 "open', "the name has no closing quote"),
    ("0x10 " + "n" * 97, "the name is longer than the limit of 96 bytes"),
])
def test_a_bad_map_is_refused(tmp_path, line, cause):
    (tmp_path / "map").write_text(f'0x1 "fine"\r\n{line}\r\n')
    assert f"map, line 2: {cause}" in rdmastat("--node-name-map", tmp_path / "map", status=2).stderr


@pytest.mark.parametrize("flag, value, cause", [
    ("--fabric-shard", "2=2", "the index counts from 0, so it must be below 2"),
    ("--fabric-rate", "0", "is not a whole number from 1 to"),
    ("--fabric-port", "mlx5_0:x", '"x" is not a whole number from 1 to 255'),
    ("--fabric-port", "../x", "is not a device or a port"),
    ("--node-name-map", "/nonexistent", "/nonexistent: No such file"),
])
def test_bad_options_are_refused(flag, value, cause):
    assert cause in rdmastat(flag, value, status=2).stderr


def test_the_list_of_bad_links(fabric):
    for name in TREE.switches():
        fabric.set_counters(name, 4, link_error_recovery=255)
    text = fabric.rdmastat("fabric", 0, status=1).stdout
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text)
    links = json.loads(fabric.rdmastat("fabric", 0, "-f", "json", status=1).stdout)["links"]
    for name in NAMES.keys() - {"host2"}:
        assert f"{NAMES[name][1]} port " in text
        assert any(end["node"] == NAMES[name][1] for link in links for end in link["ends"])
