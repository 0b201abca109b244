# SPDX-License-Identifier: MIT
"""On a saved tree cm works from the files, and the groups that need a kernel say so."""
import re

from lab import Collectd
from lab.tree import SavedTree

MESSAGES = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()
FOLDERS = ["cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates"]


def test_cm_comes_from_files_and_the_rest_explain_themselves(tmp_path):
    tree = SavedTree(tmp_path)
    files = {folder: {name: 100 * row + column for column, name in enumerate(MESSAGES)}
             for row, folder in enumerate(FOLDERS)}
    for device in ("hca", "function"):
        tree.add_port(device, **files)
    tree.add_port("bare")
    (tree.device("function") / "device/physfn").mkdir(parents=True)
    (tmp_path / "module/rds").mkdir(parents=True)

    options = (f'{tree.option}\nCollect "cm" "rds" "mad" "completions"\n'
               'Counter "/_apr$/"\nIgnoreSelectedCounters true')
    with Collectd(options) as collectd:
        collectd.wait_cycles(3, "hca-port1/packets-cm_tx_msgs_req")
        seen = {series: collectd.latest(series) for series in collectd.series()
                if not series.startswith("host-self/")}
        assert seen == {f"hca-port1/packets-{folder}_{name}": value for folder in FOLDERS
                        for name, value in files[folder].items() if name != "apr"}
        collectd.wait_until(lambda: collectd.log.count("cannot be collected") == 4)
        collectd.wait_cycles(2)
        said = re.findall(r"plugin: (.*) cannot be collected: .*saved tree", collectd.log)
        assert sorted(said) == ["bare:1: cm", "completions", "mad", "rds"]
