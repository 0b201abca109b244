# SPDX-License-Identifier: MIT
"""Fixtures of the guest scenarios. All of them share one boot, so each cleans up after itself."""
import contextlib
import os

import pytest

from lab import SimDevice, SoftRoce, run


def pytest_runtest_setup(item):
    if "GUEST_KERNEL" not in os.environ:
        pytest.exit("these tests load kernel modules: run them with tests/guest/pytest", 2)


@pytest.fixture
def sim():
    """Make SimDevices, named sim0, sim1 and so on by default, that go with the test."""
    devices = []

    def make(name=None, **description):
        devices.append(SimDevice(name or f"sim{len(devices)}", **description))
        return devices[-1]

    yield make
    # A query stuck in one device can hold a kernel lock that removing another needs.
    for device in devices:
        with contextlib.suppress(FileNotFoundError):
            device.release()
    for device in devices:
        device.close()


@pytest.fixture
def rxe():
    with SoftRoce() as device:
        yield device


@pytest.fixture
def netns():
    """The name of an empty network namespace."""
    run("ip", "netns", "add", "other")
    yield "other"
    run("ip", "netns", "delete", "other")
