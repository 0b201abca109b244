# SPDX-License-Identifier: MIT
"""Real activity in the kernel's RDMA users, and readings of it that owe nothing to the plugin."""
import collections
import contextlib
import ctypes
import fcntl
import itertools
import os
import re
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from .common import PATIENCE, load_modules, run, wait_until
from .tools import rdma

TRACING = Path("/sys/kernel/tracing")
NFS_PORT = 20049
SOL_RDS = 276
RDS_TRANSPORT_IB = 0
_libc = ctypes.CDLL(None, use_errno=True)


def is_loaded(module):
    return Path("/sys/module", module).exists()


def unload(module):
    """Unload a module, after those that need it. References may take a moment to go."""
    folder = Path("/sys/module", module)
    if not folder.exists():
        return
    for holder in os.listdir(folder / "holders"):
        unload(holder)
    wait_until(lambda: _libc.delete_module(module.encode(), os.O_NONBLOCK) == 0,
               f"{module} to be free")


def rds_counters():
    buffer, length = ctypes.create_string_buffer(16384), ctypes.c_uint(16384)
    with socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET) as probe:
        assert _libc.getsockopt(probe.fileno(), SOL_RDS, 10000, buffer, ctypes.byref(length)) == 40
    return {name.split(b"\0")[0].decode(): value
            for name, value in struct.iter_unpack("32sQ", buffer.raw[:length.value])}


def rds_traffic(source, target, count, transport=None):
    """Send that many messages between two local addresses, IPv4 or IPv6, and receive them."""
    def address(host, port):
        if ":" in host:
            return (struct.pack("H", socket.AF_INET6) + struct.pack("!HI", port, 0)
                    + socket.inet_pton(socket.AF_INET6, host) + bytes(4))
        return (struct.pack("H", socket.AF_INET) + struct.pack("!H", port)
                + socket.inet_aton(host) + bytes(8))

    def bound(name):
        end = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
        if transport is not None:
            end.setsockopt(SOL_RDS, 8, transport)
        assert _libc.bind(end.fileno(), name, len(name)) == 0, os.strerror(ctypes.get_errno())
        return end

    destination = address(target, 4001)
    with bound(address(source, 4000)) as sender, bound(destination) as receiver:
        receiver.settimeout(PATIENCE)
        for _ in range(count):
            assert _libc.sendto(sender.fileno(), b"ping", 4, 0, destination, len(destination)) == 4
            assert receiver.recv(16) == b"ping"


@contextlib.contextmanager
def mad_sender(device):
    """Yield a function that sends a MAD from port 1: to its own LID, or on RoCE its own address.

    With `retries`, the kernel sends it again every 50 ms for as long as the block lasts.
    """
    load_modules("ib_umad")
    node = next(path.name for path in Path("/sys/class/infiniband_mad").glob("umad*")
                if (path / "ibdev").read_text().strip() == device
                and int((path / "port").read_text()) == 1)
    with open(f"/dev/infiniband/{node}", "r+b", buffering=0) as umad:
        # IB_USER_MAD_REGISTER_AGENT, on QP1 and for no class, so only to send.
        agent = bytearray(struct.pack("I16xB7x", 0, 1))
        fcntl.ioctl(umad, 0xc01c1b01, agent)
        numbers = itertools.count()

        def send(mgmt_class, method, status=0, retries=0, address=None):
            route = agent[:4] + struct.pack("4I", 0, 50 if retries else 0, retries, 0)
            route += struct.pack("!IIHxx", 1, 0x80010000, 1)
            if address:
                gid = socket.inet_pton(socket.AF_INET6, f"::ffff:{address}")
                gids = Path("/sys/class/infiniband", device, "ports/1/gids")
                index = next(index for index in itertools.count() if gid.hex() ==
                             (gids / str(index)).read_text().strip().replace(":", ""))
                route += struct.pack("4B", 1, index, 64, 0) + gid
            mad = struct.pack("!BBBBHHQ", 1, mgmt_class, 1, method, status, 0, next(numbers))
            umad.write(route.ljust(56, b"\0") + mad.ljust(256, b"\0"))

        yield send


def send_mads(device, headers):
    """Send a MAD for each (class, method, status)."""
    with mad_sender(device) as send:
        for header in headers:
            send(*header)


def our_instances():
    return sorted((TRACING / "instances").glob("collectd-rdma-*"))


@contextlib.contextmanager
def recorded(*patterns, condition="0"):
    """Another user of tracefs. Yields a function that gives the events so far as (name, text)."""
    folder = TRACING / "instances/bystander"
    folder.mkdir()
    try:
        for pattern in patterns:
            for event in folder.glob(f"events/{pattern}"):
                (event / "filter").write_text(condition)
                (event / "enable").write_text("1")
        yield lambda: re.findall(r"^[^#].*?\d: (\w+): (.*)", (folder / "trace").read_text(), re.M)
    finally:
        folder.rmdir()


def named(collectd, prefix):
    """The newest value of each series that starts with the prefix, by the rest of its name."""
    return collections.Counter({series[len(prefix):]: collectd.latest(series)
                                for series in collectd.series() if series.startswith(prefix)})


def never_falls(collectd, series):
    history = collectd.history(series)
    return history == sorted(history)


@contextlib.contextmanager
def nfs_server(clients):
    """The kernel's server, for version 4 over RDMA only, with an empty read-only export."""
    control = Path("/proc/fs/nfsd")
    load_modules("nfsd", "nfsv4", "rpcrdma")
    with contextlib.ExitStack() as cleanup:
        export = cleanup.enter_context(tempfile.TemporaryDirectory())
        run("mount", "-t", "nfsd", "nfsd", control)
        cleanup.callback(run, "umount", control)
        (control / "versions").write_text("-3 +4\n")
        (control / "portlist").write_text(f"rdma {NFS_PORT}\n")
        (control / "threads").write_text("1\n")
        cleanup.callback((control / "threads").write_text, "0\n")
        # What mountd would answer: these clients, this folder, as the root of the name space.
        until = int(time.time()) + 3600
        for cache, line in [*(("auth.unix.ip", f"nfsd {ip} {until} lab") for ip in clients),
                            ("nfsd.export", f"lab {export} {until} {0x2403} 65534 65534 0"),
                            ("nfsd.fh", f"lab 1 \\x00000000 {until} {export}")]:
            Path("/proc/net/rpc", cache, "channel").write_text(line + "\n")
        yield


def _mount_command(server, port, folder):
    options = f"vers=4.2,proto=rdma,port={port},addr={server},clientaddr={server}"
    return ["mount", "--internal-only", "-n", "-t", "nfs4", "-o", options, f"{server}:/", folder]


@contextlib.contextmanager
def nfs_mount(server):
    with tempfile.TemporaryDirectory() as folder:
        run(*_mount_command(server, NFS_PORT, folder))
        try:
            yield folder
        finally:
            run("umount", "--internal-only", folder)


@contextlib.contextmanager
def nfs_mount_of_rping(server):
    """A mount whose first call fails on the wire, as rping has room for 16 bytes only."""
    port = NFS_PORT + 1
    with contextlib.ExitStack() as cleanup:
        def start(*command):
            process = cleanup.enter_context(subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            cleanup.callback(process.kill)
            return process

        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        rping = start("rping", "-s", "-a", server, "-p", str(port))
        wait_until(lambda: any(entry.get("pid") == rping.pid and entry["state"] == "LISTEN"
                               for entry in rdma("resource", "show", "cm_id")), "rping to listen")
        start(*_mount_command(server, port, folder))
        yield
