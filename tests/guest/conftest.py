# SPDX-License-Identifier: MIT
"""Fixtures of the guest scenarios. All of them share one boot, so each cleans up after itself."""
import contextlib
import os

import pytest

from lab import Network, SimCard, SimDevice, SoftRoce, run


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left to `make test-all`")
    config.addinivalue_line("markers", "sub_devices: needs a kernel that has them")


def pytest_runtest_setup(item):
    if "GUEST_KERNEL" not in os.environ:
        pytest.exit("these tests load kernel modules: run them with tests/guest/pytest", 2)
    if item.get_closest_marker("sub_devices") and os.environ["GUEST_KERNEL"] == "6.1":
        pytest.skip("Linux 6.1 has no sub-devices")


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
def net(sim):
    """Make interfaces, bonds and VLANs. They go before the devices, which may need the RTNL."""
    with Network() as network:
        yield network


@pytest.fixture
def pci():
    """Make SimCards that go with the test."""
    with contextlib.ExitStack() as cards:
        yield lambda **description: cards.enter_context(SimCard(**description))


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
