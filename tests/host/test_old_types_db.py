# SPDX-License-Identifier: MIT
"""`Naming "infiniband"` where types.db has no ib_* types, as before collectd 5.12."""
import re

import pytest

from lab import LAB_ROOT, Collectd
from lab.expected import NARROW_COUNTS

STOCK = "infiniband"
TYPES_DB = LAB_ROOT / "usr/share/collectd/types.db"
STOCK_TYPES = re.findall(r"^(ib_\w+)", TYPES_DB.read_text(), re.MULTILINE)


class OldCollectd(Collectd):
    """Its types.db has `lines` in place of the stock plugin's types."""

    def __init__(self, options, lines="", **settings):
        super().__init__(options, **settings)
        self.lines = lines

    def _configuration(self):
        old = self.folder / "types.db"
        old.write_text(re.sub(r"^ib_.*\n", "", TYPES_DB.read_text(), flags=re.M) + self.lines)
        return super()._configuration().replace(str(TYPES_DB), str(old))


@pytest.fixture
def port(tree):
    tree.add_port("mlx5_0", counters=NARROW_COUNTS, cap_mask="0xa651e848", lid_mask_count=2,
                  sm_lid="0x21", sm_sl=5)
    return tree.option


def published(daemon, options, folder):
    """Each stock series' values with the names of its data sources, and the log."""
    csv = f'LoadPlugin csv\n<Plugin csv>\nDataDir "{folder}"\n</Plugin>'
    with daemon(options, extra=csv) as collectd:
        collectd.wait_cycles(2, "mlx5_0:1/ib_state", STOCK)
    headings = {path.name[:-len("-2000-01-01")]: path.read_text().splitlines()[0]
                for path in folder.glob("lab/infiniband-mlx5_0:1/*")}
    return {series: (repr(collectd.latest(series, STOCK)), headings[series.partition("/")[2]])
            for series in collectd.series(STOCK)}, collectd.log


def defined(log):
    return [sorted(names.split(", ")) for names in re.findall(r"types.db lacks: (.*?);", log)]


@pytest.mark.parametrize("naming", ["infiniband", "both"])
def test_the_series_are_the_same_without_the_types(port, tmp_path, naming):
    options = f'{port}\nNaming "{naming}"'
    expected, usual_log = published(Collectd, options, tmp_path / "new")
    found, log = published(OldCollectd, options, tmp_path / "old")
    assert found == expected
    assert {re.search(r"/(\w+)", series)[1] for series in found} == set(STOCK_TYPES)
    assert (defined(usual_log), defined(log)) == ([], [sorted(STOCK_TYPES)])
    assert "Dataset not found" not in log


def test_a_type_that_the_site_defines_is_kept(port):
    status, log = OldCollectd(f'{port}\nNaming "both"', "ib_rate gbps:GAUGE:0:U\n").check()
    assert (status, defined(log)) == (0, [sorted(set(STOCK_TYPES) - {"ib_rate"})])


@pytest.mark.parametrize("line, cause", [
    ("ib_octets value:DERIVE:0:U", "ib_octets needs two data sources of the kind derive"),
    ("ib_octets rx:DERIVE:0:U tx:GAUGE:0:U", "ib_octets needs two data sources of the kind derive"),
    ("ib_state value:COUNTER:0:U", "ib_state needs one data source of the kind gauge")])
def test_a_type_that_would_garble_values_is_refused(port, line, cause):
    status, log = OldCollectd(f'{port}\nNaming "infiniband"', f"{line}\n").check()
    assert status == 1 and cause in log


def test_our_own_names_define_nothing(port):
    status, log = OldCollectd(port, "ib_state value:COUNTER:0:U\n").check()
    assert (status, defined(log)) == (0, [])
