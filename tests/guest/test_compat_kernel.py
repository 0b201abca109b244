# SPDX-License-Identifier: MIT
"""All that the release published from a live kernel is still published."""
import pytest

from compat.live_kernel import kernel
from compat.observer import check

pytestmark = pytest.mark.slow


def test_nothing_released_is_lost_or_changed():
    check(kernel)
