# SPDX-License-Identifier: MIT
"""Where things are, running commands, and waiting."""
import contextlib
import functools
import os
import subprocess
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / os.environ.get("RDMA_BUILD", "build")
LAB_ROOT = CHECKOUT / "build/lab/root"

# Seconds. Only a failing test waits this long, so it allows for a very busy machine.
PATIENCE = 30


def run(*command, timeout=PATIENCE):
    """Return the command's output, or fail with all that it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    if done.returncode:
        raise AssertionError(f"{words} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Poll until condition() is true, and return what it returned."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        if result := condition():
            return result
        if late:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(0.02)


@functools.cache
def helper(name):
    """Return the path of a compiled helper. The guest runner has built them before the boot."""
    path = f"build/harness/{name}"
    if "GUEST_KERNEL" not in os.environ:
        # Tests that run side by side must not load what another is still linking.
        run("flock", CHECKOUT / "tests/lab/Makefile",
            "make", "-s", "-C", CHECKOUT, "-f", "tests/lab/Makefile", path)
    return CHECKOUT / path


def load_modules(*names):
    if missing := [name for name in names if not os.path.exists(f"/sys/module/{name}")]:
        run("modprobe", "-a", *missing)


def unload_all_rdma():
    """Unload ib_core and all that depends on it, as on a host without RDMA."""
    def unload(module):
        for holder in Path("/sys/module", module, "holders").glob("*"):
            unload(holder.name)
        if Path("/sys/module", module).exists():
            run("rmmod", module)

    unload("ib_core")


def thread_names(pid):
    """The names of a process's threads, by their ids."""
    names = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names[int(task.name)] = (task / "comm").read_text().strip()
    return names


def descriptors(pid):
    """What a process has open."""
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.append(os.readlink(link))
    return sorted(paths)
