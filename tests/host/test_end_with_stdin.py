# SPDX-License-Identifier: MIT
"""--end-with-stdin, for Telegraf's execd input, and what standard input does without it."""
import os
import re
import socket
import subprocess

import pytest

from lab import CHECKOUT, wait_until
from lab.common import PATIENCE
from lab.rdmastat import RDMASTAT, Repeating, rdmastat

# Longer than any test waits.
A_DAY = "86400"


@pytest.fixture
def flags(tree):
    tree.add_port("mlx5_0", counters={"symbol_error": 7})
    return [f"--sysfs-root={tree.root}", "--format=influx"]


def reports(text):
    return text.count(",symbol_error=7i")


def test_the_documented_input_ends_when_telegraf_closes_its_stdin(flags):
    manual = (CHECKOUT / "docs/rdmastat.md").read_text()
    _, *words = re.findall(r'"(.*?)"', re.search(r"command = \[(.*)\]", manual)[1])
    assert 'signal = "STDIN"' in manual
    with Repeating(flags[0], *words) as stat:
        os.write(stat.process.stdin.fileno(), b"\n")
        wait_until(lambda: reports(stat.output))
        stat.process.stdin.close()
        assert stat.process.wait(PATIENCE) == 0
        assert (reports(stat.output), stat.errors) == (1, "")


def test_it_ends_between_two_readings(flags):
    with Repeating(*flags, "--end-with-stdin", A_DAY) as stat:
        wait_until(lambda: reports(stat.output))
        stat.process.stdin.close()
        assert stat.process.wait(PATIENCE) == 0
        assert (reports(stat.output), stat.errors) == (1, "")


def test_lines_neither_end_it_nor_hide_the_end(flags):
    with Repeating(*flags, "--end-with-stdin", 0.01) as stat:
        os.write(stat.process.stdin.fileno(), b"\n\n")
        wanted = reports(stat.output) + 3
        wait_until(lambda: reports(stat.output) >= wanted)
        stat.process.stdin.close()
        assert stat.process.wait(PATIENCE) == 0


def test_a_socket_that_is_only_shut_down_ends_it(flags):
    ours, its = socket.socketpair()
    with ours, its:
        ours.shutdown(socket.SHUT_WR)
        assert reports(rdmastat(*flags, "--end-with-stdin", A_DAY, stdin=its).stdout) == 1


@pytest.mark.parametrize("redirection", ["</dev/null", "</dev/zero", '<"$0"', "<&-"])
def test_an_input_that_nobody_can_close_does_not_end_it(flags, redirection):
    output = subprocess.check_output(["sh", "-c", f'exec "$0" "$@" {redirection}', RDMASTAT, *flags,
                                      "--end-with-stdin", "0.01", "3"], text=True, timeout=PATIENCE)
    assert reports(output) == 3


def test_without_the_flag_a_closed_pipe_does_not_end_it(flags):
    assert reports(rdmastat(*flags, 0.01, 3, input="").stdout) == 3
