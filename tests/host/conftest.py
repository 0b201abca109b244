# SPDX-License-Identifier: MIT
import signal

import pytest

from lab import SavedTree


def pytest_configure():
    """A shell's `&` and nohup have these ignored, which the programs under test would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def tree(tmp_path):
    return SavedTree(tmp_path / "sys")
