# SPDX-License-Identifier: MIT
"""The shipped rules and dashboards for Prometheus, and `promtool test rules` on made-up series."""
import functools
import json
import re
import tempfile

import yaml

from .common import CHECKOUT
from .rdmastat import rdmastat
from .servers import promtool

RULE_FILES = [CHECKOUT / "conf/prometheus" / name for name in ("alerts.yml", "rules.yml")]
RULES = [rule for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"]
         for rule in group["rules"]]
DASHBOARDS = {path.stem.removeprefix("prometheus-"): json.loads(path.read_text())
              for path in sorted(CHECKOUT.glob("conf/grafana/prometheus-*.json"))}
TARGET = {"job": "rdma", "instance": "node1"}
SUBJECT_LABELS = {"port": {"device", "port", "netdev"}, "device": {"device"}, "host": set(),
                  "job": {"job_id", "job_kind"}, "switch": {"guid", "node"},
                  "link": {"guid", "node", "port"}}


@functools.cache
def published():
    """Map each metric that rdmastat can serve to the labels that it can have."""
    groups = "port,driver,info,pcie,ethernet,optics,peer,fabric,jobs,verbs"
    with tempfile.TemporaryDirectory() as empty:
        listed = rdmastat("series", "--format", "json", "--collect", groups, "--sysfs-root", empty)
    labels = {"up": set()}
    for family in json.loads(listed.stdout)["families"]:
        labels.setdefault(family["prometheus"], set()).update(
            SUBJECT_LABELS[family["subject"]], family["labels"])
    return labels


def metrics_in(expression):
    return set(re.findall(r"\brdma_\w+(?![\w:])", re.sub(r"\w+:[\w:]+", "", expression)))


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(str(value))}"
                                 for key, value in labels.items()) + "}"


def series(name, values, **labels):
    """An input with a value each minute, in promtool's notation. rdmastat must know its like."""
    assert labels.keys() - TARGET.keys() <= published()[name], name
    return {"series": selector(name, {**TARGET, **labels}), "values": values}


def check_rules(**test):
    """Run one test of promtool's over both rule files."""
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump({"rule_files": list(map(str, RULE_FILES)), "evaluation_interval": "1m",
                   "tests": [{"interval": "1m", **test}]}, file)
        file.flush()
        status, output = promtool("test", "rules", file.name)
    assert status == 0, output


def expand(query, **chosen):
    """Do as Grafana does, for the last hour."""
    values = {"__rate_interval": "2m", "__range": "1h", **chosen}
    return re.sub(r"\$(\w+)", lambda name: values[name[1]], query)
