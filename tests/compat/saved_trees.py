# SPDX-License-Identifier: MIT
"""The scenarios that need no kernel. Each takes an Observer and an empty folder."""
import os
import re
import shlex
import subprocess

from lab import CHECKOUT, PMA_FIELDS, Collectd, SavedTree, wait_until
from lab.rdmastat import Repeating

from . import formats
from .golden import FOLDER
from .observer import INTERVAL, SLOW, finished, on_demand, side_by_side

ETHERNET = {"link_layer": "Ethernet", "rate": "25 Gb/sec (1X EDR)", "lid": "0x0"}
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}
UP = {"state": "4: ACTIVE", "phys_state": "5: LinkUp"}
STOCK_ONLY = {"cap_mask": "0x2651e848", "lid_mask_count": 2, "sm_lid": "0x3", "sm_sl": 1}
# All differ, and all are below the lowest ceiling where there is one.
PMA = {name: number if 0 < bits <= 16 else 1000 + number
       for number, (name, bits) in enumerate(PMA_FIELDS.items(), 1)}
FEW = {name: PMA[name] for name in ("symbol_error", "link_downed", "port_rcv_data",
                                    "port_xmit_data", "port_rcv_packets", "port_xmit_packets")}
BOUND_TO = {"mlx5": "mlx5_core", "mlx4": "mlx4_core", "bnxt_re": "bnxt_en", "irdma": "ice",
            "cxgb4": "cxgb4", "efa": "efa", "hns": "hns3", "erdma": "erdma", "mana": "mana",
            "hfi1": "hfi1"}
SITE_CATALOG = """
drivers = (
  { name = "acme"; bound_to = ["acme_eth"]; },
  { name = "zenith"; has_counters = ["z_in", "z_out"]; }
);
counters = (
  { name = "out_of_sequence"; type = "derive"; },
  { name = "out_of_buffer"; wrap = 0; },
  { name = "port_rcv_data"; scale = 1; },
  { name = "rx_bytes"; feeds = "none"; },
  { name = "dwords_out"; driver = "acme"; type = "total_bytes"; scale = 4; feeds = "tx_bytes";
    help = "Words that left."; },
  { name = "dwords_in"; driver = "acme"; type = "total_bytes"; scale = 4; feeds = "rx_bytes"; },
  { pattern = "^open_"; driver = "acme"; type = "count"; },
  { NAME = "Z_IN"; Driver = "zenith"; type = "PACKETS"; feeds = "rx_packets"; wrap = 16; },
  { name = "z_out"; driver = "zenith"; type = "packets"; feeds = "tx_packets"; },
  { name = "pinned"; type = "bytes"; },
  { name = "level"; type = "gauge"; },
  { pattern = "oops"; type = "errors"; },
  { name = "cm_tx_msgs_req"; driver = "cm"; type = "derive"; },
  { name = "qp"; driver = "resources"; type = "gauge"; },
  { name = "recv_ping"; driver = "rds"; type = "packets"; }
);
"""


def numbered(names, first=1):
    return {name: number for number, name in enumerate(names, first)}


def bind(tree, device, driver):
    (tree.root / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
    (tree.device(device) / "device").mkdir(exist_ok=True)
    (tree.device(device) / "device/driver").symlink_to(f"../../../../bus/pci/drivers/{driver}")


def add_function(tree, device, **files):
    tree.add_port(device, pma=False, counters=FEW, **files)
    (tree.device(device) / "device/physfn").mkdir(parents=True)


def everywhere(observer, run, tree, options="", *words):
    observer.collectd(run, f"{tree.option}\n{options}")
    observer.reports(run, "--sysfs-root", tree.root, *words)


def catalog_tree(folder):
    """A device for each driver, and the names of the counters by device and port."""
    tree, names = SavedTree(folder), {}
    for device, place, text in re.findall(r"^\[(\w+) (\w+)\]\n([^[]*)",
                                          (FOLDER / "counters.txt").read_text(), re.MULTILINE):
        if not tree.device(device).exists():
            has_pma = device in ("mlx5", "mlx4", "hfi1")
            tree.add_port(device, pma=False, **{"counters": FEW} if has_pma else ETHERNET)
            if device in BOUND_TO:
                bind(tree, device, BOUND_TO[device])
        port = 1 if place == "port" else None
        names[device, port] = shlex.split(text)
        tree.write(device, port, hw_counters={**numbered(names[device, port]), "lifespan": 10})
    return tree, names


def drivers(observer, folder):
    """Every driver of the catalog."""
    tree, names = catalog_tree(folder)
    # The scenario `ports` has these.
    observer.ignored = r"(state|link_layer|link_rate\w*|link_lanes|link_degraded|lid)$"
    everywhere(observer, "defaults", tree)
    observer.explain("explain", sorted({name for group in names.values() for name in group}),
                     observer.published("defaults"), "--sysfs-root", tree.root)

    with on_demand("json", "--sysfs-root", tree.root, "--collect", "driver") as read:
        for value in (2**32 - 10, 5):
            for (device, port), group in names.items():
                tree.write(device, port, hw_counters=dict.fromkeys(group, value))
            facts = read()
    totals = {}
    for section, name, value in facts:
        if section.split()[1] in ("driver", "device"):
            key = section.replace("json", "totals"), value.split()[0]
            totals.setdefault(key, []).append(name)
    observer.add("from 2^32 - 10 to 5", [(*key, " ".join(sorted(group)))
                                         for key, group in totals.items()])


def ports(observer, folder):
    """Every series of a port, in every state, with cm and the stock plugin's names."""
    tree = SavedTree(folder)
    messages = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()
    cm = {f"cm_{what}": numbered(messages, 100 * row)
          for row, what in enumerate(("tx_msgs", "tx_retries", "rx_msgs", "rx_duplicates"), 1)}
    tree.add_port("ib", counters={**PMA, "qp1_dropped": 30, "port_rcv_discards": 31}, **STOCK_ONLY,
                  **cm, hw_counters={"out_of_buffer": 40, "huge": 2**63 + 41})
    tree.add_port("ib", 2, pma=False, counters=FEW, **DOWN)
    tree.add_port("ib", 3, pma=False, state="2: INIT", rate="2.5 Gb/sec (1X SDR)")
    tree.add_port("full", pma=False, rate="400 Gb/sec (4X NDR)", counters={
        **FEW, "symbol_error": 65535, "link_downed": 255, "port_xmit_wait": 2**32 - 1,
        "VL15_dropped": "N/A (no PMA)"})
    tree.add_port("roce", pma=False, **ETHERNET, hw_counters={"sent_pkts": 1, "rcvd_pkts": 2})
    add_function(tree, "vf", hw_counters={"out_of_buffer": 50})

    everywhere(observer, "with cm", tree, 'Collect "+cm"', "--collect", "+cm")
    observer.table("with cm", "--sysfs-root", tree.root, "--collect", "+cm", "--all")
    for naming in ("infiniband", "both"):
        observer.collectd(f"Naming {naming}", f'{tree.option}\nNaming "{naming}"')
    published = observer.published("with cm")
    # Each series of a port and of the plugin, by each of its names; of cm, only one message.
    names = {name.split()[0] for section, name, _ in published
             if not section.startswith(("table", "influx")) and "huge" not in name
             and ("cm_" not in name or re.search(r"(msgs|retries|duplicates)_rej", name))}
    names |= {*PMA, "lab/rdma-ib-port1/errors-symbol_error", "SYMBOL_ERROR"}
    observer.explain("explain", sorted(names), published, "--sysfs-root", tree.root)


def names(observer, folder):
    """Names that need reducing, quoting, a hash or a prefix."""
    tree = SavedTree(folder)
    for number, device in enumerate(["a_b", "a-b", "a.b", 'q "x",y=z\\', "é", "d" * 63], 1):
        tree.add_port(device, pma=False, counters={"symbol_error": number})
    tree.add_port("odd", pma=False, counters=FEW, hw_counters=numbered([
        "x_y", "x y", "x-y", "only.one", "p q", "p,q", "CamelCaseName", "camel_case_name", "é=1",
        'say "no"', "n" * 126 + "-x", "link_downed", "symbol_error", "port_rcv_data", "state", "rx",
        "rx_bytes", "qp", "lid", "saturated_counters", "saturated_link_downed", "time", "device",
        "port", "netdev", "_field", "active_total", "cur_count", "driver_x", "9lives"]))
    tree.write("odd", None, hw_counters=numbered(["qp", "cq", "x y", "x_y", "link_downed"], 50))
    observer.ignored = r"^(?!.*odd).*(state|link_\w+|lid|source|saturated_counters)$"
    everywhere(observer, "defaults", tree)


def site_catalog(observer, folder):
    """A site's catalog with every key, a second one over it, and drivers known by counters."""
    tree = SavedTree(folder / "sys")
    for device, counters in {
        "acme": "dwords_out dwords_in open_files pinned level an_oops out_of_sequence",
        "zenith": "z_in z_out open_files rx_bytes out_of_buffer",
        "like_bnxt_re": "res_rx_pci_err bad_resp_err res_other",
        "like_hns": "rx_xrc_pkt trp_rx_sof rx_buffer",
        "like_hfi1": "TxWords RxWords",
    }.items():
        tree.add_port(device, pma=False, **ETHERNET, hw_counters=numbered(counters.split(), 10))
    bind(tree, "acme", "acme_eth")
    tree.add_port("ib", pma=False, counters=FEW, cm_tx_msgs={"req": 1, "rej": 2})
    site, later = folder / "site.cfg", folder / "later.cfg"
    site.write_text(SITE_CATALOG)
    later.write_text('counters = ( { name = "level"; type = "count"; } );\n')

    observer.ignored = r"(state|link_layer|link_rate\w*|link_lanes|link_degraded|lid)$"
    words = ["--sysfs-root", tree.root, "--collect=+cm", "--catalog", site]
    everywhere(observer, "one file", tree, f'Collect "+cm"\nCatalog "{site}"', *words[2:])
    observer.explain("explain", ["dwords_out", "level", "out_of_sequence", "pinned"],
                     observer.published("one file"), *words)
    observer.collectd("two files",
                      f'{tree.option}\nPort "acme"\nCatalog "{site}"\nCatalog "{later}"')
    with on_demand("json", *words, "--port=zenith") as read:
        for z_in, out_of_buffer in ((2**16 - 10, 2**32 - 10), (5, 5)):
            tree.write("zenith", hw_counters={"z_in": z_in, "out_of_buffer": out_of_buffer})
            facts = read()
    observer.add("after a fall", facts)


# The same choice in collectd.conf and as flags.
OPTIONS = {
    "": "",
    'Port "ONE"': "--port ONE",
    'Port "one:2" "two"': "--port one:2,two",
    'Port "/^t.*:1$/"; Port "vf"': "--port /^t.*:1$/ --port vf",
    'Port "one:1"; IgnoreSelected true': "--port one:1 --ignore-selected",
    'port "two"; ignoreselected false': "--port=two --ignore-selected=false",
    'Counter "symbol_error" "port_rcv_data" "RNR sent"':
        "--counter 'symbol_error,port_rcv_data,RNR sent'",
    'Counter "state" "tx" "RNR_sent"': "--counter state,tx,RNR_sent",
    'Counter "/^errors-/" "rx_packets" "total_bytes-tx"':
        "--counter /^errors-/,rx_packets,total_bytes-tx",
    'Counter "/^(gauge|count)-/"; IgnoreSelectedCounters true':
        "--counter '/^(gauge|count)-/' --ignore-selected-counters",
    'VirtualFunctions "ALL"': "--virtual-functions ALL",
    'VirtualFunctions "none"': "--virtual-functions none",
    'VirtualFunctions "none"; VirtualFunctions "traffic"':
        "--virtual-functions none --virtual-functions traffic",
    'Collect "port"': "--collect port",
    'Collect "driver" "cm"': "--collect driver,cm",
    'Collect "+cm" "+jobs" "+mad" "+completions" "+rds" "+resources"':
        "--collect +cm,+jobs,+mad,+completions,+rds,+resources",
    'CollectInterval "driver" 0.21': "--collect-interval driver=0.21",
    'PortCounterSource "mad"': "--port-counter-source mad",
    'PortCounterSource "sysfs"': "--port-counter-source sysfs",
    'ExpectRate "/./" 200; ExpectRate "one:2" 100': "--expect-rate /./=200 --expect-rate one:2=100",
    'OptionalCounter "*"; ClearSaturating true; Notify false; Naming "rdma"':
        "--optional-counter * --clear-saturating --notify=false --naming rdma",
    'MaxJobs 3; JobMinAge 0.5; JobPattern "pbs" "/id=(.*)/"; PortCounterSource "auto"':
        "--max-jobs 3 --job-min-age 0.5 --job-pattern pbs=/id=(.*)/ --port-counter-source auto",
}


def small_tree(folder):
    tree = SavedTree(folder)
    tree.add_port("one", pma=False, counters=FEW, hw_counters={"RNR sent": 7, "doorbells": 8},
                  cm_tx_msgs={"req": 9})
    tree.add_port("one", 2, pma=False)
    tree.write("one", None, hw_counters={"cmds_err": 10})
    tree.add_port("two", pma=False, **ETHERNET)
    add_function(tree, "vf", hw_counters={"doorbells": 11})
    return tree


def options(observer, folder):
    """What each option and its flag do to the series."""
    tree = small_tree(folder)

    def run(option):
        observer.collectd(option or "defaults", "\n".join([tree.option, *option.split("; ")]))
        observer.reports(option or "defaults", "--sysfs-root", tree.root,
                         *shlex.split(OPTIONS[option]), forms=["json"])

    side_by_side(run, OPTIONS)
    order = [option or "defaults" for option in OPTIONS]
    observer.facts = dict(sorted(observer.facts.items(), key=lambda fact: order.index(fact[0][0])))


def changes(observer, folder):
    """Notifications, and totals through a clear and a saturation."""
    tree = small_tree(folder)
    spare = folder / "spare"

    def write(**files):
        return lambda: tree.write("one", **files)

    def move(source, target):
        return lambda: source.rename(target)

    steps = {
        "link down": (write(**DOWN), "one-port1/gauge-state", 1),
        "link up": (write(**UP), "one-port1/gauge-state", 4),
        "saturated": (write(counters={"symbol_error": 65535}),
                      "one-port1/gauge-saturated_symbol_error", 1),
        "cleared": (write(counters={"symbol_error": 3}),
                    "one-port1/gauge-saturated_symbol_error", 0),
        "link flapped": (write(counters={"link_downed": 9}), "one-port1/errors-link_downed", 9),
        "device gone": (move(tree.device("two"), spare), "host-self/count-devices", 2),
        "device back": (move(spare, tree.device("two")), "host-self/count-devices", 3),
        "virtual function gone": (move(tree.device("vf"), spare), "host-self/count-devices", 2),
        # The rate is read again when link_downed rises.
        "degraded": (write(rate="25 Gb/sec (1X EDR)", counters={"link_downed": 10}),
                     "one-port1/gauge-link_degraded", 1),
        "full rate": (write(rate="100 Gb/sec (4X EDR)", counters={"link_downed": 11}),
                      "one-port1/gauge-link_degraded", 0),
    }
    # A very busy machine may stall a reading; the guest's scenario has that notification.
    observer.ignored = r"^notification.*stuck|^collectd rdma/(?!one-port1)"
    with (Collectd(tree.option, interval=INTERVAL) as daemon,
          Collectd(f"{tree.option}\nNotify false", interval=INTERVAL) as silent):
        for one in (daemon, silent):
            one.fresh_cycle()
        for run, (act, series, value) in steps.items():
            before = len(daemon.notifications)
            act()
            daemon.wait_for(series, value)
            daemon.wait_cycles(2, series)
            observer.settle(run, lambda: formats.from_notifications(daemon.notifications[before:]))
        observer.watch("in the end", daemon)
        observer.add("Notify false", formats.from_notifications(silent.notifications))

    with Collectd(f'{tree.option}\nExpectRate "one:1" 200', interval=INTERVAL) as daemon:
        daemon.wait_cycles(2, "one-port1/gauge-link_degraded")
        observer.add("below ExpectRate at start", formats.from_notifications(daemon.notifications))

    with Repeating(SLOW, "--sysfs-root", tree.root, "--moved", INTERVAL) as stat:
        stat.wait_reports(1)
        tree.write("one", counters={"symbol_error": 8})
        report, = wait_until(lambda: [text for text in stat.reports() if "symbol_error" in text],
                             "the counter to move")
    observer.add("--moved", [(section, name, re.sub(r" PER_S=\S+", "", value))
                             for section, name, value in formats.from_table(report)])


# Each is run on the small tree, unless it names another.
COMMANDS = """
    --help; -h; --version; -V; 0.01 1; 0.01 2; -m 0.01 1; -a 0.01 1; --format table 0.01 1
    -f JSON; --format=influx 0.01 2; -t 30 -f json; -f json -o {folder}/out; -f json --on-stdin
    -f json --notify; -f json --clear-saturating=false; -f json --ignore-selected-counters=no
    --collect driver 0.01 1; --sysfs-root {empty} 0.01 1; --sysfs-root {empty} 0.01 2
    --sysfs-root {empty} -f json; --sysfs-root {empty} -f influx; --sysfs-root {empty} -f prometheus
    --port none 0.01 1; --sysfs-root {down} 0.01 1; -f json --output {folder}/missing/out
    --no-such-flag; -Z; --form json; --format xml; --format; no-such-command; 0; 1 0; 1 1 1
    --moved -f json; --all -f influx; --on-stdin; --on-stdin -f json 1; --timeout 0; --help=1
    --port /(/; --collect nothing; --collect-interval driver; --collect-interval driver=0
    --virtual-functions some; --port-counter-source both; --expect-rate one; --expect-rate one=x
    --max-jobs -1; --job-min-age x; --job-pattern a-b=/x/; --notify=maybe; --naming infiniband
    --naming both; --catalog {folder}/missing; --catalog {folder}/bad.cfg; --sysfs-root {folder}/x
    doctor 0.01; doctor 0.01 --expect-rate one=100; doctor 0.01 --expect-rate one=200
    doctor 0.01 --port missing; doctor 0.01 --sysfs-root {empty}; doctor 0.01 --sysfs-root {down}
    doctor 0.01 --sysfs-root {mixed}; doctor 0.01 --sysfs-root {mixed} --port ib:2
    doctor 0.01 --sysfs-root {mixed} --expect-rate ib:2=100; doctor 0.01 --sysfs-root {full}
    doctor 0.01 --sysfs-root {full} --counter link_downed --ignore-selected-counters
    doctor --no-such-flag; doctor x; doctor 1 1; doctor --moved; doctor --collect driver
    explain symbol_error; explain symbol_error out_of_buffer; explain no_such_thing; explain
    explain symbol_error no_such_thing; explain --moved symbol_error
    explain banana_error; explain saturated_qp
"""
CONFIGURATIONS = """
    NoSuchOption 1; Port; Port "/(/"; IgnoreSelected "maybe"; Collect "nothing"; Naming "other"
    CollectInterval "driver"; VirtualFunctions "some"; PortCounterSource "both"; MaxJobs 1.5
    ExpectRate "one" 0; JobMinAge -1; JobPattern "pbs" "x"; Catalog "{folder}/missing"
    Catalog "{folder}/bad.cfg"; SysfsRoot "{folder}/x"; Notify "off"; MaxJobs 0; naming "BOTH"
"""
TARGETS = """all clean install uninstall dist deb rpm demo bench fuzz test test-sanitized lint
    lint-format lint-scripts lint-module lint-compilers lint-tidy unit-programs fuzz-programs"""


def statuses(observer, folder):
    """Exit statuses, doctor's verdicts, and make's targets."""
    tree = small_tree(folder / "sys")
    trees = {name: SavedTree(folder / name) for name in ("empty", "down", "mixed", "full")}
    trees["down"].add_port("ib", **DOWN)
    trees["mixed"].add_port("ib")
    trees["mixed"].add_port("ib", 2, **DOWN)
    trees["full"].add_port("ib", counters={"link_downed": 255})
    (folder / "bad.cfg").write_text('counters = ( { name = "x"; no_such_key = 1; } );\n')
    places = {"folder": folder, **{name: one.root for name, one in trees.items()}}
    usual = [SLOW, "--sysfs-root", tree.root]

    def each(text):
        return re.split(r"; |\n +", text.strip())

    def command(line):
        done = finished(*usual, *(word.format(**places) for word in line.split()))
        verdict = re.findall(r"\ARDMA ([A-Z]+)\b", done.stdout) if "doctor" in line else []
        return "rdmastat", line, " ".join([str(done.returncode), *verdict])

    def configuration(line):
        status, _ = Collectd(f"{tree.option}\n{line.format(**places)}").check()
        return "configuration", line, "refused" if status else "accepted"

    observer.add("exit", side_by_side(command, each(COMMANDS)))
    observer.add("exit", side_by_side(configuration, each(CONFIGURATIONS)))
    with open("/dev/full", "w") as full:
        status = finished(*usual, "-f", "json", stdout=full).returncode
    observer.add("exit", [("rdmastat", "-f json >/dev/full", str(status))])
    observer.add("help", [("flags", flag, "listed")
                          for flag in set(re.findall(r"(?<= )--?[a-zA-Z][a-z-]*",
                                                     finished("--help").stdout))])

    # Asked about a target that it lacks, make prints its rules and runs none.
    rules = subprocess.run(["make", "-pRrq", "no-such-target"], capture_output=True, text=True,
                           cwd=os.environ.get("RDMA_SOURCE", CHECKOUT)).stdout
    observer.add("make", [("targets", target, "exists") for target in TARGETS.split()
                          if re.search(rf"^{target}:.*\n#  Phony.*\n(#.*\n)*\t|^{target}: \S",
                                       rules, re.MULTILINE)])


SCENARIOS = [drivers, ports, names, site_catalog, options, changes, statuses]
