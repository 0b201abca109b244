# SPDX-License-Identifier: MIT
"""Options as collectd passes them on, and the example that lists them."""
import re

import pytest

from lab import BUILD, CHECKOUT, Collectd, run
from lab.expected import of_instance


def test_the_plugin_exports_only_module_register():
    assert run("nm", "-D", "--defined-only", "-j", BUILD / "rdma.so").split() == ["module_register"]


@pytest.mark.parametrize("options, message", [
    ('Prot "mlx5_0:1"', 'unknown option "Prot"; the options are: Port,'),
    ("PortCounterSource 1", 'option PortCounterSource: "1" is not one of: auto, mad, sysfs'),
    ('MaxJobs "x"\nNaming "y"', "option Naming"),
    ('<Port "a">\nNotify true\n</Port>', "<Port> is a block"),
])
def test_a_bad_option_stops_the_daemon_by_name(options, message):
    status, log = Collectd(options).check()
    assert status == 1
    assert message in log


def test_a_broken_catalog_is_refused_with_name_and_line(tmp_path):
    catalog = tmp_path / "site.cfg"
    catalog.write_text('counters = (\n  { name = "a"; type = "fast"; }\n);\n')
    status, log = Collectd(f'Catalog "{catalog}"').check()
    assert status == 1
    assert f'{catalog}, line 2: "fast" is not one of' in log


def test_options_and_a_catalog_as_people_type_them(tree, tmp_path):
    tree.add_port("mlx5_0", rate="200 Gb/sec (2X NDR)", hw_counters={"dwords": 5, "other": 6})
    tree.add_port("mlx5_1")
    catalog = tmp_path / "site.cfg"
    catalog.write_bytes(b'\xef\xbb\xbfCounters = (\r\n{ Name = "dwords"; Type = "Total_Bytes";'
                        b" Scale = 4; }\r\n);")
    lines = [f'sysfsroot "{tree.root}/"', f'CATALOG "{catalog}"', "port mlx5_1",
             "ignoreselected On", 'expectrate "MLX5_0:1" 400', 'Counter "/^gauge-[^l]/" other',
             'IgnoreSelectedCounters "no"', "IgnoreSelectedCounters yes", "Collect PORT Driver"]
    with Collectd("\r\n".join(lines), interval=0.05) as collectd:
        cycle = collectd.fresh_cycle()
    port = of_instance(cycle, "mlx5_0-port1")
    assert (port["total_bytes-dwords"], port["gauge-link_degraded"]) == (20, 1)
    assert not {"gauge-state", "derive-other"} & port.keys()
    assert of_instance(cycle, "mlx5_1-port1") == {}
    assert [note.message for note in collectd.notifications] == [
        "mlx5_0:1: link is degraded: 200 Gb/s instead of 400"]


def test_notify_false_keeps_the_series(tree):
    tree.add_port("a")
    with Collectd(f"{tree.option}\nNotify false", interval=0.05) as collectd:
        collectd.fresh_cycle()
        tree.write("a", state="1: DOWN")
        assert collectd.fresh_cycle()["a-port1/gauge-state"] == 1
    assert collectd.notifications == []


def test_a_port_that_matches_nothing_is_pointed_out(tree):
    tree.add_port("ibp1s0")
    with Collectd(f'{tree.option}\nPort "mlx5_0:1"', interval=0.05) as collectd:
        collectd.wait_cycles(4)
    assert collectd.warnings() == ["option Port selects no port; the devices are: ibp1s0"]


def test_the_example_has_every_option_and_each_line_works(tree, tmp_path):
    (tmp_path / "empty.cfg").touch()
    lines = re.findall(r"^  #(\w.*)", (CHECKOUT / "conf/rdma.conf").read_text(), re.MULTILINE)
    keys = re.search("the options are: (.*)", Collectd("Unknown true").check()[1])[1].split(", ")
    assert [line.split()[0] for line in lines] == keys
    text = re.sub('Catalog ".*"', f'Catalog "{tmp_path}/empty.cfg"', "\n".join(lines))
    (tmp_path / "profile.cfg").write_text("ports = ( { count = 1; } );")
    text = re.sub('Profile ".*"', f'Profile "{tmp_path}/profile.cfg"', text)
    text = re.sub('NodeNameMap ".*"', f'NodeNameMap "{tmp_path}/empty.cfg"', text)
    status, log = Collectd(f"{text}\n{tree.option}").check()
    assert status == 0, log
