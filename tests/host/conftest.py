# SPDX-License-Identifier: MIT
import pytest

from lab import SavedTree


@pytest.fixture
def tree(tmp_path):
    return SavedTree(tmp_path / "sys")
