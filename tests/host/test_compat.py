# SPDX-License-Identifier: MIT
"""All that the release published from saved trees is still published; and the comparison works."""
import json

import pytest

from compat import formats, golden
from compat.observer import Observer, check
from compat.saved_trees import SCENARIOS

SAMPLE = {"scope": "port", "device": "a", "port": 1, "name": "rx", "value": 4, "unit": "bytes",
          "kind": "counter", "type": "total_bytes", "help": "Text.", "time_ns": 1}
RELEASED = {
    "json": json.dumps({"samples": [SAMPLE]}),
    "influx": "rdma_port,device=a,port=1 rx=4i,tx=5i 1700000000000000000\n",
    "prometheus": '# TYPE rx_total counter\nrx_total{device="a",port="1"} 4\n',
    "table": "PORT  STATE  RX b/s\na:1  active  4\n",
}
RX = 'ports | run | influx rdma_port device="a" port="1" | rx'


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_nothing_released_is_lost_or_changed(scenario):
    check(scenario)


def facts_of(form, text, run="run"):
    observer = Observer()
    observer.add(run, {**formats.PARSERS, "table": formats.from_table}[form](text))
    return observer.facts


def after(form, old, new, corrections=""):
    """The differences, by way of a golden file, once `old` has become `new` in a report."""
    assert old in RELEASED[form]
    released = golden.parse(golden.dump(facts_of(form, RELEASED[form]), "a commit"))
    return golden.differences(golden.corrected("ports", released, corrections),
                              facts_of(form, RELEASED[form].replace(old, new)))


@pytest.mark.parametrize("form, old, new", [
    ("json", json.dumps(SAMPLE), ""),
    ("json", "}]", f"}}, {json.dumps(SAMPLE)}]"),
    ("json", '"value": 4', '"value": 5'),
    ("json", '"value": 4', '"value": 4.0'),
    ("json", '"port": 1', '"port": "1"'),
    ("json", '"port": 1', '"port": 1, "netdev": "eth0"'),
    ("json", '"help"', '"text"'),
    ("json", '"total_bytes"', '"derive"'),
    ("influx", "rx=4i,", ""),
    ("influx", "4i", "5i"),
    ("influx", "4i", "4"),
    ("influx", "rdma_port", "rdma_ports"),
    ("influx", ",port=1", ""),
    ("influx", "port=1", "port=1,lane=0"),
    ("influx", "\n", "\nrdma_port,device=a,port=1,lane=0 rx=4i 1700000000000000000\n"),
    ("prometheus", "rx_total", "rx_bytes_total"),
    ("prometheus", "} 4", "} 5"),
    ("prometheus", "} 4", "} 4 1700000000000"),
    ("prometheus", "counter", "gauge"),
    ("prometheus", "}", ',counter="rx"}'),
    ("prometheus", "} 4\n", '} 4\nrx_total{device="a",port="1",lane="0"} 4\n'),
    ("table", "active", "up"),
    ("table", "RX b/s", "RX B/s"),
])
def test_a_loss_or_a_change_fails(form, old, new):
    assert after(form, old, new)


@pytest.mark.parametrize("form, old, new", [
    ("json", '"help": "Text."', '"help": "Other text.", "role": "traffic"'),
    ("json", "}]", f"}}, {json.dumps({**SAMPLE, 'name': 'new'})}]"),
    ("influx", "device=a,port=1 rx=4i,tx=5i", "port=1,device=a tx=5i,new=1.5,rx=4i"),
    ("prometheus", "} 4\n", '} 4\nnew_info{device="a",text="b"} 1\n'),
    ("table", "b/s\na:1  active  4", "b/s  NEW\na:1  active  4  5"),
])
def test_an_addition_passes(form, old, new):
    assert not after(form, old, new)


def test_an_option_must_go_on_leaving_out_what_it_did():
    whole, part = RELEASED["influx"], RELEASED["influx"].replace(",tx=5i", "")
    released = facts_of("influx", whole) | facts_of("influx", part, "option")
    assert golden.differences(released, released | facts_of("influx", whole, "option"))


def test_a_repeated_section_survives_the_golden_file():
    facts = facts_of("influx", RELEASED["influx"]) | facts_of("influx", RELEASED["influx"], "other")
    assert "as in: run" in golden.dump(facts, "a commit")
    assert golden.parse(golden.dump(facts, "a commit")) == facts


def test_a_correction_allows_its_own_value_only():
    correction = f"# The reason.\n{RX} = 8i\n"
    assert f"now {RX} = 8i" in golden.describe("ports", after("influx", "4i", "8i"))
    assert not after("influx", "4i", "8i", correction)
    assert not after("influx", "4i", "8i", correction.replace("| run |", "| * |"))
    assert not after("influx", "rx=4i,", "", correction.replace("8i", "absent"))
    assert after("influx", "4i", "9i", correction)
    assert after("influx", "4i", "4i", correction)


@pytest.mark.parametrize("correction, complaint", [
    (f"{RX} = 8i", "no reason"),
    (f"# The reason.\n{RX}", "not a correction"),
    (f"# The reason.\nx{RX} = 8i", "no scenario"),
    (f"# The reason.\n{RX} = 4i", "changes nothing"),
    (f"# The reason.\n{RX}x = 8i", "changes nothing"),
])
def test_a_faulty_correction_is_refused(correction, complaint):
    with pytest.raises(AssertionError, match=complaint):
        after("influx", "4i", "8i", correction)
