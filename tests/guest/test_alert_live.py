# SPDX-License-Identifier: MIT
"""A bad cable, from the adapter's PMA through rdmastat and real Prometheus to a firing alert."""
import json

import pytest

from lab import wait_until
from lab.listener import Listener
from lab.promql import RULE_FILES
from lab.servers import Prometheus, http
from lab.snippets import snippet

pytestmark = pytest.mark.slow


def test_symbol_errors_fire_the_shipped_alert(sim):
    healthy, bad = sim("sim0"), sim("sim1")

    def firing():
        alerts = json.loads(http(prometheus.port, "/api/v1/alerts"))["data"]["alerts"]
        return [alert["annotations"]["summary"] for alert in alerts if alert["state"] == "firing"]

    with Listener(1) as listener, Prometheus(
            "global: {evaluation_interval: 3s}\n" + snippet("prometheus/scrape.yml", {
                "19315": listener.address[1], "15s": "3s", "- alerts.yml": f"- {RULE_FILES[0]}",
                "- rules.yml": f"- {RULE_FILES[1]}"}), patience=120) as prometheus:
        wait_until(lambda: len(prometheus.query("rdma_port_symbol_error_total")) == 2, "a scrape",
                   120)
        assert not firing()
        healthy.set_pma(symbol_error=5)
        bad.set_pma(symbol_error=5000)
        assert wait_until(firing, "an alert", 120) == [
            f"127.0.0.1:{listener.address[1]} sim1:1 has a bit error rate above 1e-12"]
