# SPDX-License-Identifier: MIT
"""A report is whole or is refused, and so is a catalog; a valid pattern is never refused."""
import json
import os
import re
import subprocess

import pytest

from lab import Collectd
from lab.common import PATIENCE
from lab.rdmastat import RDMASTAT, rdmastat, samples

ENTRY = 'counters = ({ name = "words"; scale = 4; });\n'
MIB = 1 << 20


def report(tree, *flags):
    return samples(rdmastat(f"--sysfs-root={tree.root}", "--format=json", *flags).stdout)


def devices_of(found):
    return {device for scope, _, device in found if scope == "port"}


def series_in(form, text):
    """What a report names, without its values and times."""
    if form == "json":
        return set(samples(text))
    assert text.endswith("\n")
    if form == "prometheus":
        return {line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")}
    return {(key, field.partition("=")[0]) for key, fields, _ in map(str.split, text.splitlines())
            for field in fields.split(",")}


def with_memory(limit, *words):
    # With an arena for each thread, the limit would bite at another place in each run.
    return subprocess.run(["prlimit", f"--as={limit}", RDMASTAT, *words], capture_output=True,
                          text=True, timeout=PATIENCE, env={**os.environ, "MALLOC_ARENA_MAX": "1"})


@pytest.mark.parametrize("form", ["json", "influx", "prometheus"])
def test_short_of_memory_the_report_is_whole_or_the_old_file_stays(tree, tmp_path, form):
    tree.add_port("mlx5_0", hw_counters={f"counter_{i}": 10**9 for i in range(24)})
    for i in range(1, 40):
        tree.device(f"mlx5_{i}").symlink_to("mlx5_0")
    target = tmp_path / "out/report"
    target.parent.mkdir()
    words = [f"--sysfs-root={tree.root}", f"--format={form}", f"--output={target}"]
    rdmastat(*words)
    whole = series_in(form, target.read_text())

    # From the least memory in which the program loads, until it has been enough three times.
    least = next(limit for limit in range(MIB, 64 * MIB, MIB)
                 if with_memory(limit, "--version").returncode == 0)
    statuses = []
    for limit in range(least, 256 * MIB, MIB // 2):
        target.write_text("old")
        done = with_memory(limit, *words)
        statuses.append(done.returncode)
        assert os.listdir(target.parent) == [target.name]
        if done.returncode:
            assert (done.returncode, target.read_text()[:20]) == (1, "old"), limit
            assert done.stderr
        else:
            assert len(whole - series_in(form, target.read_text())) == 0, (limit, done.stderr)
        if statuses[-3:] == [0, 0, 0]:
            break
    assert statuses[0] == 1 and statuses[-1] == 0


@pytest.mark.parametrize("text, line", [
    (f"/* counts words\n{ENTRY}", 1),
    (f"# ours\n/* closed */\n/*/ not closed\n{ENTRY}", 3),
    (f"{ENTRY}/* the rest\n\n", 2),
    (f'{ENTRY}"the rest\n\n', 2),
    (f'{ENTRY}\n"it ends in \\"\n', 3),
], ids=["first_comment", "second_comment", "last_comment", "string", "escaped_quote"])
def test_a_catalog_with_something_unclosed_is_refused(tree, tmp_path, text, line):
    tree.add_port("mlx5_0", hw_counters={"words": 10})
    catalog = tmp_path / "site.cfg"
    catalog.write_text(text)
    place = f"{catalog}, line {line}:"
    assert place in rdmastat(f"--sysfs-root={tree.root}", "--format=json", f"--catalog={catalog}",
                             status=2).stderr
    status, log = Collectd(f'{tree.option}\nCatalog "{catalog}"').check()
    assert status != 0 and place in log


@pytest.mark.parametrize("text", [
    f'# a 19" rack, /* and so on\n{ENTRY}', f'// a 19" rack, /* and so on\n{ENTRY}',
    f'/* a 19" rack # */ {ENTRY}', ENTRY.replace("scale", r'help = "/* \" # \\"; scale'),
], ids=["hash", "slashes", "comment", "string"])
def test_an_opening_inside_a_comment_or_string_opens_nothing(tree, tmp_path, text):
    tree.add_port("mlx5_0", hw_counters={"words": 10})
    (tmp_path / "site.cfg").write_text(text)
    found = report(tree, f"--catalog={tmp_path}/site.cfg")
    assert [sample["value"] for sample in found.values() if sample["name"] == "words"] == [40]


@pytest.mark.parametrize("pattern, selected", [
    ("^mlx5_([0-9]{2}0+):", {"mlx5_1200"}),
    (r"_([0-9])\1:", {"mlx5_11"}),
    ("_(1{1,2}2?):", {"mlx5_11", "mlx5_12"}),
    ("(" * 20 + "_12:" + ")" * 20, {"mlx5_12"}),
], ids=["digit_after_count", "back_reference", "digit_after_range", "deep"])
def test_any_valid_expression_is_taken(tree, pattern, selected):
    for name in "mlx5_11", "mlx5_12", "mlx5_1200":
        tree.add_port(name)
    assert devices_of(report(tree, f"--port=/{pattern}/")) == selected
    report(tree, f"--counter=/{pattern}/", f"--job-pattern=site=/{pattern}/")
    with Collectd(f'{tree.option}\nPort {json.dumps(f"/{pattern}/")}', interval=0.05) as collectd:
        cycle = collectd.fresh_cycle()
    assert set(re.findall(r"(\w+)-port1/", " ".join(cycle))) == selected


@pytest.mark.parametrize("ports, selected", [
    ("/a[/,]b/", {"a,b"}),
    ("ab,/a[]/,]b/,/^c/", {"ab", "a,b", "c"}),
    ("/a[[:digit:]/,]b/,c", {"a,b", "c"}),
    ("/a[^/,]b/", {"a_b"}),
])
def test_a_list_is_not_split_inside_a_bracket_expression(tree, ports, selected):
    for name in "a,b", "a_b", "ab", "c":
        tree.add_port(name)
    assert devices_of(report(tree, "--port", ports)) == selected
