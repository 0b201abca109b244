# SPDX-License-Identifier: MIT
"""The group verbs takes no harm from what is sent to it, and rdmastat tells what it has heard."""
import fcntl
import json
import os
import socket
import stat
import struct
import subprocess

import pytest

from lab import Collectd, wait_until
from lab.common import PATIENCE, helper
from lab.rdmastat import RDMASTAT, rdmastat
from lab.watch import (OFFER, PAGE_SIZE, PROCESSES, REFUSED, SEAL_FUTURE_WRITE, SEALS, Page,
                       connect, is_closed, settled, verbs_options)

POSTED = "job-other/total_bytes-job_posted"
FAILED = "job-other/derive-job_wc_failed"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run/verbs"


def daemon(path, **more):
    return Collectd(verbs_options(path, "MaxJobs 0"), interval=0.05, **more)


@pytest.fixture
def collectd(path):
    with daemon(path) as started:
        started.wait_for(PROCESSES)
        yield started


def assert_it_counts(collectd, path):
    page = Page().offer(path)
    page.set_posted(4711)
    collectd.wait_for(POSTED, 4711)


def is_accepted(path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as probe:
        return probe.connect_ex(str(path)) == 0


def test_what_is_no_offer_is_refused_and_leaves_nothing(collectd, path):
    good = Page()
    pages = [Page(size=PAGE_SIZE - 1), Page(size=2 * PAGE_SIZE), Page(has_holes=True),
             *(Page(seals=SEALS & ~seal) for seal in (fcntl.F_SEAL_SHRINK, SEAL_FUTURE_WRITE))]
    before = collectd.descriptors("socket:")
    with open(os.devnull) as device, open(__file__) as file:
        messages = [*((OFFER, [page.file]) for page in pages), (OFFER, []),
                    (OFFER, [device.fileno()]), (OFFER, [file.fileno()]),
                    (OFFER, [good.file] * 200), (OFFER[:-1], [good.file]), (b"", [good.file]),
                    (OFFER + b"x", [good.file]), (b"\2" + OFFER[1:], [good.file])]
        for text, files in messages:
            with connect(path) as connection:
                socket.send_fds(connection, [text], files)
                assert is_closed(connection)
    collectd.wait_for(REFUSED + "offers", len(messages))
    collectd.wait_until(lambda: collectd.descriptors("socket:") == before)
    assert not collectd.descriptors("memfd") and not collectd.descriptors(__file__)
    assert_it_counts(collectd, path)
    assert collectd.log.count("refused_offers") == 1 and not collectd.warnings()


def lingering_socket(listener):
    """Its last close waits for ten minutes, since nobody reads what it has sent."""
    sender = socket.create_connection(listener.getsockname())
    sender.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            sender.send(bytes(1 << 20))
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
    return sender


def test_a_descriptor_that_is_slow_to_close_stalls_nothing(collectd, path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        page = Page().offer(path)
        collectd.wait_for(PROCESSES, 1)
        with connect(path) as first, connect(path) as second, collectd.stopped():
            for connection, files in (page.connection, []), (first, [page.file]), (second, []):
                with lingering_socket(listener) as sender:
                    socket.send_fds(connection, [OFFER], [*files, sender.fileno()])
        collectd.wait_for(REFUSED + "offers", 2)
        collectd.wait_for(PROCESSES, 0)
        collectd.stop()


def test_counts_that_cannot_be_true_are_left_out(collectd, path):
    page = Page().offer(path)
    for refusals, total, shown in (0, 100, 100), (1, 50, 100), (2, 2**63, 100), (2, 2**63 + 5, 105):
        page.set_posted(total)
        reading = settled(collectd)
        assert (reading[REFUSED + "counts"], reading[POSTED]) == (refusals, shown)
    for position, status in enumerate([0, 5, 256]):
        page.set_kind(position, status, 1)
    page.set_kind(3, 12, 1, count=2**62)
    page.set_kind(4, 200, 2**32 - 1, device=b'a"\n\x1b%s\xff' + b"x" * 57)
    assert settled(collectd)[FAILED] == 1
    assert " on a????s?xxx" in collectd.wait_for_notification("unusual status .status 200").message


def test_one_users_series_notifications_and_connections_are_bounded(path):
    with daemon(path, prefix=["prlimit", "--nofile=128"]) as collectd:
        collectd.wait_for(PROCESSES)
        pages = [Page() for _ in range(30)]
        for code in range(32):
            pages[code // 16].set_kind(code % 16, 12, code)
        for page in pages:
            page.offer(path)
        collectd.wait_for(REFUSED + "connections", 6)
        reading = settled(collectd)
        assert len([name for name in reading if "/errors-" in name]) == 16
        assert [reading[name] for name in (PROCESSES, FAILED, REFUSED + "series",
                                           REFUSED + "notifications")] == [24, 32, 16, 6]
        assert len(collectd.notifications) == 10


def test_a_second_listener_waits_for_the_first_to_end(collectd, path):
    inode = path.stat().st_ino
    assert stat.S_IMODE(path.stat().st_mode) == 0o666
    with daemon(path) as second:
        second.wait_for_log("another program listens on VerbsSocket")
    with daemon(path) as third:
        third.wait_for_log("another program listens on VerbsSocket")
        assert path.stat().st_ino == inode and third.latest(PROCESSES) is None
        assert_it_counts(collectd, path)
        collectd.kill()
        third.wait_for(PROCESSES)
        assert_it_counts(third, path)
    assert not path.exists()


def test_it_takes_no_path_that_is_anothers(tmp_path):
    def complaint(path):
        return rdmastat("--collect", "verbs", "--verbs-socket", path, "--format", "json").stderr

    (tmp_path / "file").write_text("kept")
    assert "no socket" in complaint(tmp_path / "file")
    assert (tmp_path / "file").read_text() == "kept"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "live"))
        listener.listen()
        assert "another program listens" in complaint(tmp_path / "live")
        assert (tmp_path / "live").exists()
    tmp_path.chmod(0o777)
    assert "other users can write" in complaint(tmp_path / "verbs")


def test_it_says_that_a_kernel_without_the_seal_will_not_do(path):
    done = rdmastat("--collect", "verbs", "--verbs-socket", path, "--format", "json",
                    env={"LD_PRELOAD": helper("without_seal.so")})
    assert "Linux 5.1" in done.stderr and "processes" not in done.stdout


def test_a_stopped_daemon_leaves_a_user_room_to_pass_descriptors(collectd, path):
    """The kernel lets a user have only as many in flight as its limit, which is usually 1,024."""
    with collectd.stopped(), pytest.raises(BlockingIOError):
        for _ in range(600):
            connect(path).close()


def test_doctor_tells_the_usual_cause(path):
    page = Page()
    page.set_kind(0, 13, 0x87)
    with subprocess.Popen([RDMASTAT, "doctor", "3", "--collect", "+verbs", "--verbs-socket", path,
                           "--format", "json"], stdout=subprocess.PIPE) as doctor:
        wait_until(lambda: is_accepted(path), "doctor to listen")
        page.offer(path)
        findings = json.loads(doctor.communicate(timeout=PATIENCE)[0])["findings"]
    finding, = (str(each) for each in findings if each["id"] == "application_error")
    assert "(status 13, vendor code 0x87) on hand0" in finding
    assert "had posted no receive buffer" in finding and "rnr_retry" in finding
    rise, = (each["evidence"] for each in findings if each["id"] == "counter_rose")
    assert rise.startswith("job_wc_rnr_retry_exc_err_vendor_0x87 rose by ")


def test_explain_knows_each_status():
    def explained(*names):
        return " ".join(rdmastat("explain", *names).stdout.split())

    for name in "12", "retry_exc_err", "IBV_WC_RETRY_EXC_ERR", "job_wc_retry_exc_err_vendor_0x81":
        assert "usually The peer stopped answering." in explained(name)
    assert explained(*range(1, 24)).count(" of a completion: ") == 23
    assert "collectd not counted" in explained(23)
    assert "collectd derive-job_wc_flushed" in explained(5)
