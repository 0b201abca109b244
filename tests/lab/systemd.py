# SPDX-License-Identifier: MIT
"""What it takes to run a service under root's user manager, in the guest."""
import contextlib
import shutil
from pathlib import Path

from .common import wait_until


@contextlib.contextmanager
def manager_cgroup():
    """Gives a cgroup for the manager to take over. All that runs there ends with the block."""
    cgroup, booted = Path("/sys/fs/cgroup/drop-in"), Path("/run/systemd")
    cgroup.mkdir()
    # What systemd leaves at boot, and a user's manager relies on.
    for folder in "system", "inaccessible/dir":
        (booted / folder).mkdir(parents=True)
    (booted / "inaccessible/reg").touch(0)
    try:
        yield cgroup
    finally:
        (cgroup / "cgroup.kill").write_text("1")
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder in sorted(cgroup.glob("**"), reverse=True):
            folder.rmdir()
        shutil.rmtree(booted)


def capabilities(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("CapEff:")[2].split()[0], 16)
