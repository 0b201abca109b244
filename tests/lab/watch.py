# SPDX-License-Identifier: MIT
"""Applications under librdmawatch.so, and hand-made clients of the group verbs."""
import fcntl
import mmap
import os
import socket
import struct
import subprocess
import sys

from .common import BUILD, PATIENCE, helper

LIBRARY = BUILD / "librdmawatch.so"
PROCESSES = "host-verbs/count-processes"
REFUSED = "host-verbs/derive-refused_"
# For the guest only.
DEFAULT_SOCKET = "/run/collectd-rdma/verbs"

# As in include/watch_page.h.
LAYOUT = 0x52444d4157000001
OTHER_ERRORS = 128 * 128
KINDS, KIND_SIZE = OTHER_ERRORS + 16, 120
PAGE_SIZE = KINDS + 16 * KIND_SIZE + 112
OFFER = struct.pack("20Q", LAYOUT, *[0] * 19)
SEAL_FUTURE_WRITE = 0x10
SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL | SEAL_FUTURE_WRITE

INTERPRETER = """
import ctypes, os, resource, signal, sys, threading
def load():
    global stub
    stub = ctypes.CDLL(sys.argv[1])
    return stub.stub_open()
# Python ignores these, which would hide them.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""


def verbs_options(path, *more):
    return "\n".join(['Collect "verbs"', f'VerbsSocket "{path}"', *more])


def settled(collectd):
    """The series of the group in a reading that began after this call."""
    collectd.wait_cycles(3, PROCESSES)
    return {name: value for name, value in collectd.last_cycle(PROCESSES).items()
            if name.startswith(("job-", "host-verbs"))}


class StubApplication:
    """A process that opens tests/watch/stub_provider.c locally, for the length of a `with` block.

    Its attributes are the provider's stub_ functions. It must end well, and print nothing.
    """

    def __init__(self, path, abi=34, preload=LIBRARY, prefix=(), loads=True):
        self.process = subprocess.Popen(
            [*map(str, prefix), "env", f"LD_PRELOAD={preload}", f"RDMAWATCH_SOCKET={path}",
             sys.executable, "-S", "-c", INTERPRETER, helper(f"stub_provider{abi}.so")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.pid = self.evaluate("os.getpid()")
        if loads:
            assert self.evaluate("load()") == 0

    def __enter__(self):
        return self

    def __exit__(self, failure_type, failure, traceback):
        try:
            said = self.process.communicate(timeout=PATIENCE)
        finally:
            self.process.kill()
        assert failure or (self.process.returncode, *said) == (0, "", "")

    def evaluate(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"it ended with {self.process.wait()}: {self.process.stderr.read()}"
        return eval(answer)

    def __getattr__(self, name):
        def call(*numbers):
            assert self.evaluate(f"stub.stub_{name}(*{numbers})") == 0

        return call


def connect(path, user=None):
    """The kernel takes the peer's user from the moment of the connection."""
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.settimeout(PATIENCE)
    ours = os.geteuid()
    os.seteuid(ours if user is None else user)
    try:
        connection.connect(str(path))
    finally:
        os.seteuid(ours)
    return connection


def is_closed(connection):
    """Wait for the daemon to hang up."""
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


class Page:
    """What the library would send, with any content."""

    def __init__(self, size=PAGE_SIZE, seals=SEALS, has_holes=False):
        self.file = os.memfd_create("page", os.MFD_ALLOW_SEALING)
        os.ftruncate(self.file, size)
        if not has_holes:
            os.posix_fallocate(self.file, 0, size)
        self.memory = mmap.mmap(self.file, size)
        fcntl.fcntl(self.file, fcntl.F_ADD_SEALS, seals)

    def __del__(self):
        os.close(self.file)

    def offer(self, path, user=None):
        self.connection = connect(path, user)
        try:
            socket.send_fds(self.connection, [OFFER], [self.file])
        except (BrokenPipeError, ConnectionResetError):
            pass
        return self

    def set_posted(self, total):
        struct.pack_into("Q", self.memory, 0, total)

    def set_kind(self, position, status, vendor_code, count=1, device=b"hand0"):
        start = KINDS + position * KIND_SIZE
        struct.pack_into("64s", self.memory, start + 24, device)
        for offset, word in enumerate([status << 32 | vendor_code, count, 1]):
            memoryview(self.memory).cast("Q")[start // 8 + offset] = word
