# SPDX-License-Identifier: MIT
"""The completion, typed into an interactive bash."""
import os
import pty
import re
import select
import subprocess

import pytest

from lab import BUILD, CHECKOUT, SavedTree
from lab.common import PATIENCE
from lab.rdmastat import rdmastat

TAB, ALL, LINE_START = "\t", "\x1b*", "\x01"
PROMPT = "<ready>"


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """Gives the words that the line holds after some keys, which follow `rdmastat `."""
    home = tmp_path_factory.mktemp("home")
    tree = SavedTree(home / "saved")
    tree.add_port("mlx5_0", hw_counters={"out_of_buffer": 0, "lifespan": 10, "out $(of) it": 0})
    tree.add_port("mlx5_1", 2)
    (home / "site profile.cfg").touch()
    (home / "rc").write_text(f"""
        . /usr/share/bash-completion/bash_completion
        . '{CHECKOUT}/packaging/rdmastat.bash'
        show() {{ printf '%s\\n' "$@" >~/words; }}
        PS1='{PROMPT}\\#.'\n""")
    terminal, its_side = pty.openpty()
    commands = 1

    def await_prompt():
        seen = b""
        while f"{PROMPT}{commands}.".encode() not in seen:
            assert select.select([terminal], [], [], PATIENCE)[0], seen
            seen += os.read(terminal, 65536)
        assert b"bash: " not in seen

    def type_in(keys):
        nonlocal commands
        commands += 1
        os.write(terminal, f"rdmastat {keys}{LINE_START}show \n".encode())
        await_prompt()
        return (home / "words").read_text().splitlines()[1:]

    with subprocess.Popen(["setsid", "--ctty", "bash", "--rcfile", home / "rc", "-i"], cwd=home,
                          stdin=its_side, stdout=its_side, stderr=its_side,
                          env={"HOME": str(home), "PATH": f"{BUILD}:{os.defpath}", "TERM": "xterm",
                               "INPUTRC": "/dev/null"}) as bash:
        try:
            await_prompt()
            yield type_in
        finally:
            bash.kill()
    os.close(terminal)
    os.close(its_side)


def allowed(*words):
    """What the parser lists when it refuses the word `x`."""
    done = rdmastat(*words, status=3 if "doctor" in words else 2)
    return sorted((done.stderr + done.stdout).splitlines()[0].rpartition(": ")[2].split(", "))


def test_every_flag_of_the_manual_is_offered(typed):
    manual = (CHECKOUT / "docs/man/rdmastat.1").read_text().replace("\\-", "-")
    flags = re.findall(r"^\.TP\n\\fB(?:-\w, )?(--[a-z-]+)", manual, re.MULTILINE)
    assert "--listen" in flags and typed(f"-{ALL}") == sorted(flags)


def test_every_action_of_the_parser_is_offered(typed):
    table = re.search(r"action_words\[\] = {(.*?)};",
                      (CHECKOUT / "plugin/rdmastat/command.c").read_text(), re.DOTALL)[1]
    assert typed(ALL) == sorted(re.findall(r'"(\w+)"', table))


@pytest.mark.parametrize("words", [
    "--format", "-f", "--collect", "--device-name", "--virtual-functions", "--port-counter-source",
    "doctor --judge"])
def test_the_values_are_those_that_the_parser_takes(typed, words):
    assert typed(f"{words} {ALL}")[len(words.split()):] == allowed(*words.split(), "x")


@pytest.mark.parametrize("keys, last_word", [
    ("--lis", "--listen"), ("--format=pro", "--format=prometheus"), ("-t 3 --moved doc", "doctor"),
    ("--notify doc", "doctor"), ("--notify=f", "--notify=false"), ("doctor prof", "prof"),
    ("--collect +cm,+jo", "+cm,+jobs"), ("--collect-interval opt\t6", "optics=6"),
    ("--profile si", "site profile.cfg"), ("snapshot s", "saved/"), ("--timeout s", "s"),
    ("--sysfs-root saved --port mlx5_1", "mlx5_1:2"),
    ("--sysfs-root=saved --port mlx5_0:1,mlx5_1:", "mlx5_0:1,mlx5_1:2"),
    ("--sysfs-root saved --expect-rate mlx5_0\t200", "mlx5_0:1=200"),
    ("--sysfs-root saved explain symbol_error out", "out_of_buffer"),
    ("--sysfs-root saved --counter life", "life"), ("--sysfs-root absent --port ", "--port")])
def test_a_word_is_completed(typed, keys, last_word):
    assert typed(keys + TAB)[-1] == last_word
