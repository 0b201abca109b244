# SPDX-License-Identifier: MIT
"""A shell in a tmux server of its own, and `rdmastat top` in that."""
import contextlib
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from .common import PATIENCE, wait_until
from .listener import reader_of
from .rdmastat import RDMASTAT


class Terminal:
    """It is dash that prompts, since bash would itself repair the terminal's modes."""

    def __init__(self, columns=80, lines=24):
        self.size = ["-x", str(columns), "-y", str(lines)]

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            (self.folder /
             "tmux.conf").write_text("set -g status off\nset -g default-terminal screen\n")
            self.tmux("new-session", "-d", *self.size, "exec env PS1='$ ' dash -i")
            cleanup.callback(self.tmux, "kill-server")
            self.wait_for(r"^\$$")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        with self._cleanup:
            if failure is not None:
                print(self.text())

    def tmux(self, *words):
        env = {**os.environ, "NO_COLOR": "", "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.run(
            ["tmux", "-u", "-S", self.folder / "socket", "-f", self.folder / "tmux.conf", *words],
            env=env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            encoding="utf-8", timeout=PATIENCE, check=True).stdout

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", str(columns), "-y", str(lines))

    def wait_for(self, pattern):
        """Returns the match, whose `string` is the screen."""
        return wait_until(lambda: re.search(pattern, self.text(), re.MULTILINE), f"/{pattern}/")

    def start_top(self, *words, environment="", interval=0.3):
        self.press(f"{environment} {shlex.join(map(str, [RDMASTAT, *words, 'top', interval]))}",
                   "Enter")
        self.wait_for(r"\? keys$")

    def pids(self):
        """Of the command that runs, and of its child."""
        parent = reader_of(int(self.tmux("display-message", "-p", "#{pane_pid}")))
        return parent, reader_of(parent)

    def state(self):
        """All that a full-screen program changes."""
        *flags, device = self.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} "
                                   "#{keypad_cursor_flag} #{pane_tty}").split()
        return flags, subprocess.check_output(["stty", "-g", "-F", device])
