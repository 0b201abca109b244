# SPDX-License-Identifier: MIT
"""A Soft-RoCE device on a dummy link, for real verbs traffic inside the guest."""
import itertools
import subprocess

from .common import PATIENCE, load_modules, run, wait_until
from .tools import rdma

_listening_ports = itertools.count(7471)


class SoftRoce:
    """Both ends of every connection are on this device, one at each of `addresses`."""

    def __init__(self, name="rxe0", link="dummy_rxe0", addresses=("192.0.2.1", "192.0.2.2")):
        self.name, self.link, self.addresses = name, link, addresses
        self._processes = []
        load_modules("crc32_generic", "dummy", "ib_uverbs", "rdma_rxe", "rdma_ucm")
        run("ip", "link", "add", link, "up", "type", "dummy")
        for address in addresses:
            run("ip", "address", "add", f"{address}/24", "dev", link)
        run("rdma", "link", "add", name, "type", "rxe", "netdev", link)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        self.stop_traffic()
        run("rdma", "link", "delete", self.name)
        run("ip", "link", "delete", self.link)

    def start_traffic(self, count=None, size=1024, prefix=()):
        """Start an rping server and client, endless without a count, and return both."""
        port = next(_listening_ports)
        command = [*map(str, prefix), "rping", "-a", self.addresses[0], "-p", str(port),
                   "-S", str(size), *(["-C", str(count)] if count else [])]
        server = self._start(*command, "-s")
        wait_until(lambda: any(entry.get("pid") == server.pid and entry["state"] == "LISTEN"
                               for entry in rdma("resource", "show", "cm_id")), "rping to listen")
        return server, self._start(*command, "-c", "-I", self.addresses[1])

    def traffic(self, count=10, size=1024):
        """Run that many rounds of send, RDMA read and RDMA write to their end."""
        server, client = self.start_traffic(count, size)
        output, _ = client.communicate(timeout=PATIENCE)
        assert client.returncode == 0, f"rping exited with {client.returncode}: {output}"
        server.wait(PATIENCE)

    def stop_traffic(self):
        while self._processes:
            with self._processes.pop() as process:
                process.kill()

    def _start(self, *command):
        self._processes.append(subprocess.Popen(command, stdout=subprocess.PIPE,
                                                stderr=subprocess.STDOUT, text=True))
        return self._processes[-1]
