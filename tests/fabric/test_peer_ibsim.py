# SPDX-License-Identifier: MIT
"""The group peer on a fabric that owes nothing to our simulator: ibsim with real OpenSM."""
import json

from lab.ibsim import Ibsim
from lab.topology import fat_tree

SYMBOL_ERRORS = "ibsim0-port1/errors-peer_symbol_error"


def test_name_rate_and_counters_agree_with_the_diagnostics():
    tree = fat_tree(4, 2)
    tree.set_rate("host1", 1, "4xEDR")
    with Ibsim(tree) as fabric:
        name, port = fabric.ibnetdiscover().far_ends["host1", 1]
        fabric.set_counters(name, port, symbol_error=7, port_xmit_discards=8)
        with fabric.recording() as mads:
            report = fabric.rdmastat("--collect=+peer", "--format=json", "--timeout=30",
                                     local_port=True)
        found = {each["name"]: each for each in json.loads(report.stdout)["samples"]}
        assert {"peer_node": name, "peer_guid": f"{tree.nodes[name].guid:#018x}",
                "peer_port": str(port)}.items() <= found["peer_info"].items()
        tool = fabric.perfquery(name, port)
        for counter in "symbol_error", "port_xmit_discards":
            assert found[f"peer_{counter}"]["value"] == tool[counter] > 0
        assert found["peer_enabled_rate"]["value"] == 200e9
        assert found["peer_link_degraded"]["value"] == 1
        assert mads.where(target=name).by("mad_class", "method") == {
            ("smp", "get"): 4, ("pma", "get"): 3}
