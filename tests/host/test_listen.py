# SPDX-License-Identifier: MIT
"""`rdmastat --listen` on saved trees: what it serves, and its bounds on clients."""
import contextlib
import fcntl
import os
import re
import select
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import BUILD, SavedTree, run, wait_until
from lab.common import PATIENCE, descriptors
from lab.listener import Listener, announced_address, parse_metrics, request, scrape
from lab.rdmastat import RDMASTAT, rdmastat

ERRORS = 'rdma_port_symbol_error_total{device="mlx5_0",port="1"}'
GET = b"GET /metrics HTTP/1.1\r\nHost: node\r\n\r\n"
MAX_CLIENTS = 64
# A client, and a page, get 2.2 seconds.
IMPATIENT = ("--timeout", 1, 0.1)
# Longer than any test waits.
PATIENT = ("--timeout", 600, 0.1)


@pytest.fixture
def node(tree):
    tree.add_port("mlx5_0", counters={"symbol_error": 5})
    return "--sysfs-root", tree.root


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A tree whose page no socket's buffer holds, and the words that read it."""
    folder = tmp_path_factory.mktemp("large")
    tree = SavedTree(folder / "sys")
    names = [f"{'aB' * 25}{i}" for i in range(200)]
    tree.add_port("mlx5_0", hw_counters=dict.fromkeys(names, 1))
    tree.add_port("copied" * 10, hw_counters=dict.fromkeys(names, 1))
    ports = tree.device("copied" * 10) / "ports"
    for port in range(2, 21):
        (ports / str(port)).symlink_to("1")
    return tree, ("--sysfs-root", tree.root)


@pytest.fixture
def connect():
    with contextlib.ExitStack() as clients:
        def make(listener, sent=b""):
            client = clients.enter_context(socket.socket())
            client.settimeout(PATIENCE)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
            client.connect(listener.address)
            client.sendall(sent)
            return client

        yield make


def rest_of(client):
    parts = []
    with contextlib.suppress(ConnectionResetError):
        while part := client.recv(1 << 20):
            parts.append(part)
    return b"".join(parts)


def client_count(listener):
    return sum(path.startswith("socket:") for path in descriptors(listener.pid)) - 1


def resident_bytes(listener):
    status = Path(f"/proc/{listener.pid}/status").read_text()
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", status)[1])


def without_timing(text):
    return re.sub(r"(?m)^(rdma_self_cycle\S+) .*", r"\1", text)


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


def test_the_page_is_the_prometheus_format_through_every_change(tree, node):
    def assert_it_becomes_what_a_new_run_prints():
        printed = without_timing(rdmastat(*node, "--format", "prometheus").stdout)
        wait_until(lambda: without_timing(request(listener.address).text) == printed, printed)

    with Listener(*node, "--collect-interval", "info=0.1", 0.05) as listener:
        assert_it_becomes_what_a_new_run_prints()
        for words in 9, 10**9, 2**60:
            tree.write("mlx5_0", counters={"port_rcv_data": words})
            assert_it_becomes_what_a_new_run_prints()
        tree.add_port('a "b" 7', hw_counters={"Odd name 1": 2})
        assert_it_becomes_what_a_new_run_prints()
        for firmware in "28.1", "28.2":
            tree.write("mlx5_0", None, fw_ver=firmware)
            assert_it_becomes_what_a_new_run_prints()
        tree.remove("mlx5_0")
        assert_it_becomes_what_a_new_run_prints()
        assert listener.output == ""


def test_a_scrape_reads_nothing(tree, node):
    with Listener(*node, 3600) as listener:
        tree.write("mlx5_0", counters={"symbol_error": 6})
        assert [listener.scrape()[ERRORS] for _ in range(3)] == [5, 5, 5]


def test_a_series_lasts_for_its_own_groups_interval(tree, node):
    firmware = 'rdma_firmware_info{device="mlx5_0",firmware="28.1"}'
    buffers = 'rdma_driver_out_of_buffer_total{device="mlx5_0",port="1"}'
    tree.write("mlx5_0", None, fw_ver="28.1")
    tree.write("mlx5_0", hw_counters={"out_of_buffer": 3, "duplicate_request": 0})
    with Listener(*node, "--collect-interval", "driver=0.5", "--collect-interval", "info=3600",
                  0.05) as listener:
        assert listener.scrape()[buffers] == 3
        tree.write("mlx5_0", None, fw_ver=None)
        tree.write("mlx5_0", counters={"symbol_error": None}, hw_counters={"out_of_buffer": None})
        listener.wait_value(ERRORS, None)
        assert listener.wait_value(buffers, None)[firmware] == 1
        tree.remove("mlx5_0")
        assert "mlx5_0" not in str(listener.wait_value("rdma_self_devices", 0))
        wait_until(lambda: "no RDMA device" in listener.errors)


def test_a_page_is_refused_once_the_readings_have_stopped(tree, node):
    """They stop because nobody reads the log."""
    log, log_input = os.pipe()
    with (open(log, "rb", 0) as log, open(log_input, "wb", 0) as log_input,
          subprocess.Popen([RDMASTAT, "--listen", "127.0.0.1:0", *map(str, node + IMPATIENT)],
                           stderr=log_input) as process):
        try:
            address = announced_address(lambda: log.readline().decode())
            log_input.write(bytes(fcntl.fcntl(log_input, fcntl.F_GETPIPE_SZ)))
            tree.write("mlx5_0", state="1: DOWN")
            wait_until(lambda: request(address).status == 503, "the page to be stale")
            assert request(address).text == "The last reading is too old to be served.\n"
            log.read(1 << 20)
            wait_until(lambda: request(address).status == 200, "the readings to go on")
        finally:
            log.close()
            process.terminate()


def test_paths_methods_and_oversized_requests(node, connect):
    with Listener(*node, 3600) as listener:
        page = request(listener.address, "/metrics?name[]=x")
        assert page.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
        assert page.headers["Connection"] == "close" and parse_metrics(page.text)[ERRORS] == 5
        head = rest_of(connect(listener, GET.replace(b"GET", b"HEAD")))
        assert head.endswith(b"\r\n\r\n") and b"Content-Length: %d\r\n" % len(page.text) in head
        assert rest_of(connect(listener, b"GET /metrics HTTP/1.0\n\n")).endswith(page.text.encode())
        assert "/metrics" in request(listener.address, "/").text
        assert request(listener.address, "/metrics/more").status == 404

        endless = GET.replace(b"\r\n\r\n", b"\r\nContent-Length: 9999999999\r\n\r\n")
        for sent, status in [(endless.replace(b"GET", b"POST"), 405), (endless, 200),
                             (b"GET /" + b"x" * 20000, 414),
                             (GET[:-2] + b"Long: " + b"x" * 20000, 431)]:
            assert rest_of(connect(listener, sent)).startswith(b"HTTP/1.1 %d " % status)
        assert b"rdma_" not in rest_of(connect(listener, b"\x16\x03\x01\x02\x00\x01\r\n\r\n"))
        assert listener.scrape()[ERRORS] == 5
        assert len(listener.errors.splitlines()) == 1


def test_idle_and_trickling_clients_are_cut_off(node, connect):
    with Listener(*node, *IMPATIENT) as listener:
        idle, trickling = connect(listener), connect(listener, GET[:-2] + b"Slow: ")

        def is_cut_off():
            with contextlib.suppress(ConnectionError):
                trickling.send(b"x")
            return select.select([trickling], [], [], 0)[0]

        wait_until(is_cut_off, "the trickle to be cut off")
        assert rest_of(idle) == rest_of(trickling) == b""
        wait_until(lambda: client_count(listener) == 0)


def test_a_crowd_delays_no_reading_and_makes_room(tree, node, connect):
    with Listener(*node, *PATIENT) as listener:
        for _ in range(MAX_CLIENTS + 36):
            connect(listener)
        tree.write("mlx5_0", counters={"symbol_error": 6})
        scraper, counts = connect(listener, GET), []

        def is_answered():
            counts.append(client_count(listener))
            return select.select([scraper], [], [], 0)[0]

        wait_until(is_answered, "room for a scrape")
        assert max(counts) <= MAX_CLIENTS
        assert rest_of(scraper).startswith(b"HTTP/1.1 200 ")
        listener.wait_value(ERRORS, 6)


def test_many_scrapers_each_get_a_whole_page(node):
    with Listener(*node, "--timeout", 600, 0.01) as listener, ThreadPoolExecutor(16) as pool:
        pages = list(pool.map(scrape, [listener.address] * 300))
        assert all(page.keys() == pages[0].keys() and page[ERRORS] == 5 for page in pages)
        wait_until(lambda: client_count(listener) == 0)


def test_stalled_readers_share_a_large_page_and_keep_it_whole(large, connect):
    tree, words = large
    with Listener(*words, "--timeout", 600, "--collect-interval", "driver=3600", 1) as listener:
        size = len(request(listener.address).text)
        before = resident_bytes(listener)
        stalled = [connect(listener, GET) for _ in range(MAX_CLIENTS - 1)]
        for client in stalled:
            assert client.recv(12) == b"HTTP/1.1 200"
        assert resident_bytes(listener) - before < 8 * size
        tree.write("mlx5_0", counters={"symbol_error": 1})
        listener.wait_value(ERRORS, 1)
        assert client_count(listener) >= len(stalled)

        assert connect(listener, GET).recv(12) == b"HTTP/1.1 200"
        waiting = connect(listener, GET)
        kept = rest_of(stalled[0]).partition(b"\r\n\r\n")[2].decode()
        assert parse_metrics(kept)[ERRORS] == 0 and abs(len(kept) - size) < 20
        assert waiting.recv(12) == b"HTTP/1.1 200"


def test_a_stalled_reader_is_cut_off(large, connect):
    with Listener(*large[1], "--timeout", 1, "--collect-interval", "driver=3600", 0.2) as listener:
        def large_answer():
            client = connect(listener, GET)
            promised = int(re.search(rb"Content-Length: (\d+)", client.recv(1000))[1])
            return promised > 800000 and (client, promised)

        client, promised = wait_until(large_answer, "every port")
        wait_until(lambda: client_count(listener) == 0, "the reader to be cut off")
        assert len(rest_of(client)) < promised - 1000


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL, None])
def test_it_ends_with_clients_and_starts_again_at_once(node, connect, ending):
    with Listener(*node, "--end-with-stdin", 3600) as listener:
        listener.scrape()
        idle = connect(listener)
        wait_until(lambda: client_count(listener) == 1)
        if ending:
            listener.process.send_signal(ending)
        else:
            listener.process.stdin.close()
        assert listener.process.wait(PATIENCE) == -(ending or 0)
        assert rest_of(idle) == b""
        wait_until(lambda: not os.path.exists(f"/proc/{listener.pid}/fd/1"), "the reader to end")
    with Listener(*node, listen="%s:%d" % listener.address) as again:
        assert again.scrape()[ERRORS] == 5


@pytest.mark.parametrize("listen, hosts", [
    ("localhost:0", ["127.0.0.1", "::1"]), ("[::1]:0", ["::1"]),
    ("[::ffff:127.0.0.1]:0", ["::ffff:127.0.0.1"])])
def test_names_and_ipv6(node, listen, hosts):
    if "[" in listen and not has_ipv6():
        pytest.skip("this host has no IPv6 on loopback; the guest's test of the unit has")
    with Listener(*node, listen=listen) as listener:
        assert listener.address[0] in hosts and listener.scrape()[ERRORS] == 5


def test_a_port_in_use(node):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = "%s:%d" % other.getsockname()
        said = rdmastat(*node, "--listen", address, status=1).stderr
    assert said == f"rdmastat: cannot listen on {address}: Address already in use\n"


@pytest.mark.parametrize("words, cause", [
    ([""], "no default address"), ([":19315"], "no default address"),
    (["[]:19315"], "no default address"), (["19315"], "not of the form ADDRESS:PORT"),
    (["[::1]"], "not of the form ADDRESS:PORT"), (["::1:19315"], "[::1]:19315"),
    (["http://127.0.0.1:19315"], "not a name or an address"), (["x" * 300 + ":1"], "not a name"),
    *(([f"127.0.0.1:{port}"], "from 0 to 65535") for port in ["", "65536", "-1", "http", "1 "]),
    (["127.0.0.1:0", "5", "3"], "one word too many"), (["127.0.0.1:0", "0"], "number of seconds"),
    (["127.0.0.1:0", "series"], "--listen does not go with series"),
    *((["127.0.0.1:0", flag], "does not go with") for flag in ["-fjson", "-ox", "--on-stdin", "-a"])
])
def test_refusals(node, words, cause):
    assert cause in rdmastat(*node, "--listen", *words, status=2).stderr


@pytest.mark.parametrize("library", ["libmicrohttpd", "libncurses"])
def test_only_rdmastat_links_to_its_libraries(library):
    assert library in run("readelf", "--dynamic", RDMASTAT)
    assert library not in run("readelf", "--dynamic", BUILD / "rdma.so")
