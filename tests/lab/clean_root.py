# SPDX-License-Identifier: MIT
"""A Debian root with only dpkg and what one package depends on, cut off from the host."""
import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from .common import CHECKOUT, run

CACHE = CHECKOUT / "build/lab"
# dpkg, the programs that it insists on, and the essential ones that enable a service.
DPKG = ["dpkg", "coreutils", "dash", "diffutils", "libc-bin", "init-system-helpers", "perl-base"]
DOWNLOAD_SECONDS = 300


def _unpack(folder, depends):
    """apt resolves the dependencies. Configuring them would take a minute, so they are only
    unpacked and entered in dpkg's database."""
    plan = run("apt-get", "--simulate", "--no-install-recommends", "-o", "Dir::Cache::pkgcache=",
               "-o", "Dir::State::status=/dev/null", "satisfy", depends, *DPKG)
    packages = [f"{name}={version}"
                for name, version in re.findall(r"^Inst (\S+) \((\S+)", plan, re.MULTILINE)]
    run(CHECKOUT / "packaging/unpack.sh", folder, *packages, timeout=DOWNLOAD_SECONDS)
    status = {}
    for record in run("apt-cache", "show", *packages).strip().split("\n\n"):
        fields = re.findall(r"^(?:Package|Version|Architecture|Multi-Arch|Maintainer|Provides|"
                            r"Description)(?:-en)?: .*\n", record + "\n", re.MULTILINE)
        status[fields[0]] = "".join(fields) + "Status: install ok installed\n"
    (folder / "var/lib/dpkg/status").write_text("\n".join(status.values()))


class CleanRoot:
    """A new root in `path` that satisfies a Depends field. What it downloads is kept."""

    def __init__(self, path, depends):
        self.path = path
        digest = hashlib.sha256(f"{depends}{DPKG}".encode()).hexdigest()
        base = CACHE / f"clean-root-{digest[:12]}"
        if not base.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as staging:
                _unpack(Path(staging, "root"), depends)
                Path(staging, "root").rename(base)
        shutil.copytree(base, path, symlinks=True)

    def command(self, *words):
        """The words that run a command as this root's root, with no network or host device."""
        return ["bwrap", "--unshare-all", "--uid", "0", "--gid", "0", "--die-with-parent",
                "--bind", str(self.path), "/", "--dev", "/dev", "--proc", "/proc", "--clearenv",
                "--setenv", "PATH", "/usr/sbin:/usr/bin:/sbin:/bin", *words]

    def run(self, *words):
        return run(*self.command(*words))
