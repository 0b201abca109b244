# SPDX-License-Identifier: MIT
"""Meters for what a monitor costs, shared by the tests and the benchmark. They need the guest."""
import re
from pathlib import Path

from .common import thread_names

# The port counters of an mlx5 InfiniBand port on Linux 6.1.
MLX5_COUNTERS = """
    rx_write_requests rx_read_requests rx_atomic_requests out_of_buffer out_of_sequence
    duplicate_request rnr_nak_retry_err packet_seq_err implied_nak_seq_err local_ack_timeout_err
    resp_local_length_error resp_cqe_error req_cqe_error req_remote_invalid_request
    req_remote_access_errors resp_remote_access_errors resp_cqe_flush_error req_cqe_flush_error
    roce_adp_retrans roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps
    roce_slow_restart_trans rx_icrc_encapsulated
""".split()

# By their x86-64 numbers: every call that touches a file, a directory or a socket.
OPENING_CALLS = {2: "open", 41: "socket", 257: "openat"}
IO_CALLS = {
    **OPENING_CALLS, 0: "read", 1: "write", 3: "close", 4: "stat", 5: "fstat", 6: "lstat",
    7: "poll", 8: "lseek", 16: "ioctl", 17: "pread64", 19: "readv", 20: "writev", 21: "access",
    44: "sendto", 45: "recvfrom", 46: "sendmsg", 47: "recvmsg", 55: "getsockopt", 72: "fcntl",
    89: "readlink", 217: "getdents64", 233: "epoll_ctl", 262: "newfstatat", 267: "readlinkat",
    269: "faccessat", 271: "ppoll", 299: "recvmmsg", 307: "sendmmsg", 332: "statx",
    439: "faccessat2",
}


class SystemCalls:
    """Counts, in the kernel, the calls of a process's threads other than collectd's writers."""

    def __init__(self, process):
        self._pid = process.pid
        self._instance = Path("/sys/kernel/tracing/instances/lab-cost")
        self._event = self._instance / "events/raw_syscalls/sys_enter"
        self._threads = set()

    def __enter__(self):
        self._instance.mkdir()
        (self._event / "trigger").write_text("hist:keys=common_pid,id:size=8192")
        return self

    def __exit__(self, *failure):
        self._instance.rmdir()

    def io(self):
        return self._count(IO_CALLS)

    def opens(self):
        return self._count(OPENING_CALLS)

    def _count(self, calls):
        self._threads |= {thread for thread, name in thread_names(self._pid).items()
                          if not name.startswith("writer")}
        rows = re.findall(r"common_pid: +(\d+), id: +(\d+) } hitcount: +(\d+)",
                          (self._event / "hist").read_text())
        return sum(int(hits) for thread, call, hits in rows
                   if int(thread) in self._threads and int(call) in calls)
