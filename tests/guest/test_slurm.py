# SPDX-License-Identifier: MIT
"""The recipe of conf/slurm under real Slurm. That is slow to start, so one test has every step.

Each step but the last leaves the node healthy and in service.
"""
import os

import pytest

from lab import Collectd, SoftRoce, wait_until
from lab.common import helper
from lab.rdmastat import rdmastat
from lab.slurm import Slurm
from lab.watch import LIBRARY, PROCESSES, settled

pytestmark = [pytest.mark.slow, pytest.mark.skipif(
    "RDMA_PRELOAD" in os.environ, reason="the sanitizers see nothing of Slurm or of a script")]

IN_SERVICE = ("IDLE", None)
DRAINED = "IDLE+DRAIN"


def a_job_runs_despite_an_applications_faults(slurm, rails):
    rails[0].add_counters(out_of_buffer=4)
    # The job tries the script where it must fail, as an administrator's first `srun` might.
    job = slurm.submit(f"mv profile aside; {slurm.script} >tried; mv aside profile")
    slurm.wait_for_job(job, JobState="COMPLETED")
    assert (slurm.folder / "tried").read_text().startswith("RDMA UNKNOWN - ")
    wait_until(lambda: slurm.node() == IN_SERVICE, "the node to be idle, and not drained")


def the_task_prolog_adds_the_library_unless_the_user_opts_out(slurm, rails):
    with SoftRoce(), Collectd('Collect "verbs"\nMaxJobs 0', interval=0.5) as collectd:
        collectd.wait_for(PROCESSES)
        # The second has the library already, as a step of a batch job does.
        for setting, blocks, preload in (("LD_PRELOAD=libm.so.6", 3, f"libm.so.6:{LIBRARY}"),
                                         (f"LD_PRELOAD={LIBRARY},RDMAWATCH=off", 5, "")):
            job = slurm.submit(
                f'echo "$LD_PRELOAD" >preload; {helper("verbs_client")} classic on rxe0'
                f" write {blocks}", f"--export=ALL,{setting}")
            slurm.wait_for_job(job, JobState="COMPLETED")
            assert (slurm.folder / "preload").read_text() == f"{preload}\n"
        assert settled(collectd)["job-other/total_bytes-job_posted"] == 3 * 4096
    wait_until(lambda: slurm.node() == IN_SERVICE, "the node to be idle")


def the_health_check_drains_and_resumes_only_if_asked(slurm, rails):
    rails[1].set(width="1x")
    by_hand = slurm.run_script(by_hand=True)
    verdict = by_hand.stdout.strip()
    assert by_hand.returncode == 1 and verdict.startswith("RDMA WARNING - mlx5_1:1: ")
    assert slurm.node() == IN_SERVICE
    slurm.health_check()
    slurm.wait_for_state(DRAINED)
    assert slurm.node() == (DRAINED, verdict)

    rails[1].set(width="4x")
    assert slurm.run_script().returncode == 0
    assert slurm.node() == (DRAINED, verdict)
    slurm.install_script(RESUME="yes")
    slurm.run_script()


def a_failed_check_drains_and_others_drains_stay(slurm, rails):
    # Reading this profile blocks beyond any signal, as on a dead disk.
    slurm.install_script(DOCTOR_SECONDS=1, PROFILE=rails[0].sysfs / "ports/1/state")
    rails[0].hang("port")
    assert slurm.run_script().returncode == 1
    rails[0].release()
    state, reason = slurm.node()
    assert state == DRAINED and reason.startswith("RDMA UNKNOWN - no verdict, exit status ")

    slurm.install_script(PROFILE="/absent")
    assert slurm.run_script().returncode == 1
    state, reason = slurm.node()
    assert state == DRAINED and reason.startswith("RDMA UNKNOWN - ") and "/absent" in reason

    # As Slurm leaves a drained node that reboots unasked.
    slurm.install_script(RESUME="yes")
    slurm.update_node("State=DOWN", f"Reason={reason}")
    assert slurm.run_script().returncode == 0
    assert slurm.node() == ("DOWN+DRAIN", reason)

    # An administrator adds to our reason.
    theirs = f"{reason} [ticket 7]"
    slurm.update_node("State=RESUME")
    slurm.update_node("State=DRAIN", f"Reason={theirs}")
    for width, status in ("1x", 1), ("4x", 0):
        rails[0].set(width=width)
        assert slurm.run_script().returncode == status
        assert slurm.node() == (DRAINED, theirs)
    slurm.update_node("State=RESUME")


def the_prolog_drains_and_the_job_is_requeued(slurm, rails):
    # A node that was resumed takes no job until it has registered.
    slurm.health_check()
    rails[1].remove()
    job = slurm.wait_for_job(slurm.submit("touch ran"), JobState="PENDING", Restarts="1")
    assert job["Priority"] != "0", "the job is held"
    assert not (slurm.folder / "ran").exists()
    slurm.wait_for_state(DRAINED)
    reason = slurm.node()[1]
    assert reason.startswith("RDMA CRITICAL - mlx5_1:1: ")
    assert f"prolog failed: rc:1 output:{reason}\n" in slurm.log("slurmd")

    # The verdict tells how long the port has been gone, which is no cause for a new reason.
    wait_until(lambda: slurm.run_script().stdout.strip() != reason, "the verdict to change")
    assert slurm.node() == (DRAINED, reason)


def test_slurm_drains_a_broken_node_and_no_other(sim):
    rails = [sim(f"mlx5_{number}", counters=["out_of_buffer"]) for number in range(2)]
    with Slurm(rdmastat("profile").stdout) as slurm:
        for step in (a_job_runs_despite_an_applications_faults,
                     the_task_prolog_adds_the_library_unless_the_user_opts_out,
                     the_health_check_drains_and_resumes_only_if_asked,
                     a_failed_check_drains_and_others_drains_stay,
                     the_prolog_drains_and_the_job_is_requeued):
            assert slurm.node() == IN_SERVICE, f"before {step.__name__}"
            step(slurm, rails)
