# SPDX-License-Identifier: MIT
"""Debian's Slurm in the guest, with one node and the files of conf/slurm.

It runs from build/lab/root and listens on loopback only, so it does without authentication.
"""
import contextlib
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .common import LAB_ROOT, PATIENCE, run, wait_until
from .rdmastat import RDMASTAT
from .servers import LOOPBACK, free_port
from .snippets import snippet
from .watch import LIBRARY

# Not the host's name.
NODE = "gpu017"
PLUGINS = LAB_ROOT / "usr/lib/x86_64-linux-gnu/slurm-wlm"
CLUSTER = """
ClusterName=lab
SlurmctldHost=localhost({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
PluginDir={plugins}
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
# This level logs the end of a health check that passes.
SlurmdDebug=debug2
ProctrackType=proctrack/pgid
MailProg=/bin/true
NodeName={node} NodeHostname=localhost NodeAddr={address}
PartitionName=all Nodes={node} Default=yes
"""


class Slurm:
    """slurmctld and slurmd for the length of a `with` block, set up as docs/slurm.md says.

    `profile` is the text of the node's profile.
    """

    def __init__(self, profile):
        self._profile_text = profile

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            self.programs = self.folder / "bin"
            self.profile = self.folder / "profile"
            self.script = self.folder / "rdma-check"
            self._environment = {"SLURM_CONF": str(self.folder / "slurm.conf"),
                                 "LD_LIBRARY_PATH": str(PLUGINS),
                                 # Open MPI brings some, which take seconds to load.
                                 "HWLOC_PLUGINS_PATH": "/absent"}
            self._daemons = {}
            self._write_files()
            # The daemons bind to the address of the host's name.
            cleanup.callback(socket.sethostname, socket.gethostname())
            socket.sethostname("localhost")
            # Slurm resolves with AI_ADDRCONFIG, to which 127.0.0.1 alone is no IPv4.
            run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
            cleanup.callback(run, "ip", "address", "delete", "127.0.0.2/8", "dev", "lo")
            cleanup.callback(self._stop_all)
            self._start("slurmctld", "-i")
            self._wait(lambda: "Running as primary" in self.log("slurmctld"), "slurmctld to start")
            self.health_check()
            self.wait_for_state("IDLE")
            self._assert_loopback_only()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *failure):
        self._cleanup.close()

    def install_script(self, **settings):
        """With these of its variables changed."""
        text = snippet("slurm/rdma-check")
        for name, value in {"PROFILE": self.profile, "STATE_DIR": self.folder / "state",
                            "PATH": self.programs, **settings}.items():
            text, count = re.subn(f"^{name}=.*", f"{name}={value}", text, flags=re.MULTILINE)
            assert count == 1, f"the script has no {name}"
        self.script.write_text(text)
        self.script.chmod(0o755)

    def health_check(self):
        """Have slurmd run HealthCheckProgram, as it does when it starts, and wait for the end."""
        self._stop("slurmd")
        self._start("slurmd", "-N", NODE, "-d", LAB_ROOT / "usr/sbin/slurmstepd-wlm")
        self._wait(lambda: re.search("health_check (success|failed)", self.log("slurmd")),
                   "the health check")

    def run_script(self, by_hand=False):
        """Quicker than health_check(), and with the same environment. Return the process."""
        return subprocess.run([self.script], env={} if by_hand else {"SLURMD_NODENAME": NODE},
                              capture_output=True, text=True, timeout=PATIENCE)

    def command(self, name, *words):
        return run(self.programs / name, *words)

    def update_node(self, *settings):
        self.command("scontrol", "update", f"NodeName={NODE}", *settings)

    def node(self):
        """The state and the reason. A node that was just resumed is briefly not responding."""
        line = self.command("sinfo", "--noheader", "--Format=StateComplete:|,Reason:").strip()
        state, reason = line.split("|", 1)
        return state.upper().replace("+NOT_RESPONDING", ""), None if reason == "none" else reason

    def wait_for_state(self, state):
        self._wait(lambda: self.node()[0] == state, f"the node to be {state}")

    def submit(self, command, *flags):
        """Return the id of a new batch job."""
        return self.command("sbatch", "--parsable", f"--chdir={self.folder}", *flags, "--wrap",
                            command).strip()

    def wait_for_job(self, job, **wanted):
        """Wait until `scontrol show job` has these fields, and return all of them."""
        def fields():
            found = dict(re.findall(r"(\w+)=(\S*)", self.command("scontrol", "show", "job", job)))
            return wanted.items() <= found.items() and found

        return self._wait(fields, f"job {job} to have {wanted}")

    def log(self, daemon):
        return (self.folder / f"{daemon}.log").read_text(errors="backslashreplace")

    def _write_files(self):
        task_prolog = self.folder / "rdma-watch"
        task_prolog.write_text(snippet(
            "slurm/rdma-watch", {"/usr/lib/collectd-rdma/librdmawatch.so": LIBRARY}))
        task_prolog.chmod(0o755)
        self._ports = {"controller_port": free_port(), "node_port": free_port()}
        (self.folder / "slurm.conf").write_text(
            CLUSTER.format(address=LOOPBACK, node=NODE, plugins=PLUGINS, folder=self.folder,
                           **self._ports)
            + snippet("slurm/slurm.conf", {
                "/usr/local/sbin/rdma-check": self.script,
                "#TaskProlog=/usr/local/sbin/rdma-watch": f"TaskProlog={task_prolog}"}))
        self.profile.write_text(self._profile_text)
        self.install_script()
        self.programs.mkdir()
        # The script's whole PATH, so that an installed rdmastat or Slurm is never found.
        (self.programs / "rdmastat").symlink_to(RDMASTAT)
        for name in "cat", "grep", "mkdir", "rm", "sed", "timeout":
            (self.programs / name).symlink_to(shutil.which(name))
        # The script's bare environment would lead them to /etc/slurm and /usr/lib.
        settings = shlex.join(f"{name}={value}" for name, value in self._environment.items())
        for name in "sbatch", "scontrol", "sinfo":
            program = shlex.quote(str(LAB_ROOT / "usr/bin" / name))
            (self.programs / name).write_text(
                f'#!/bin/sh\nexport {settings}\nexec {program} "$@"\n')
            (self.programs / name).chmod(0o755)

    def _start(self, daemon, *words):
        with open(self.folder / f"{daemon}.log", "w") as log:
            self._daemons[daemon] = subprocess.Popen(
                [LAB_ROOT / f"usr/sbin/{daemon}-wlm", "-D", *words], env=self._environment,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder)

    def _stop(self, daemon):
        if process := self._daemons.pop(daemon, None):
            process.kill()
            process.wait()

    def _stop_all(self):
        for daemon in list(self._daemons):
            self._stop(daemon)

    def _wait(self, condition, what):
        def while_running():
            assert all(process.poll() is None for process in self._daemons.values())
            return condition()

        try:
            return wait_until(while_running, what)
        except AssertionError:
            for daemon in self._daemons:
                print(f"--- log of {daemon}\n{self.log(daemon)[-4000:]}")
            raise

    def _assert_loopback_only(self):
        for port in self._ports.values():
            listeners = run("ss", "--no-header", "-ltn", f"sport = {port}").splitlines()
            assert [line.split()[3] for line in listeners] == [f"{LOOPBACK}:{port}"]
