# SPDX-License-Identifier: MIT
"""The jobs group where it cannot work."""
from lab import Collectd
from lab.tree import SavedTree


def test_a_saved_tree_says_once_why_it_has_no_jobs(tmp_path):
    tree = SavedTree(tmp_path)
    tree.add_port("mlx5_0")
    with Collectd(f'{tree.option}\nCollect "+jobs"', interval=0.05) as collectd:
        collectd.wait_for_log("jobs: a saved tree has no processes; remove SysfsRoot")
        collectd.wait_cycles(3, "mlx5_0-port1/gauge-state")
        assert collectd.log.count("jobs:") == 1
        assert not [name for name in collectd.series() if name.startswith("job-")]
