# SPDX-License-Identifier: MIT
"""The test harness: real collectd, simulated adapters and independent readings."""
from .collectd import Collectd, Notification, Sample
from .common import BUILD, CHECKOUT, LAB_ROOT, run, wait_until
from .network import Network
from .sim_card import SimCard
from .sim_interface import SimInterface
from .simhca import PMA_FIELDS, SimDevice
from .softroce import SoftRoce
from .tools import perfquery, rdma, rdma_resource, rdma_statistic, sysfs_counters
from .tree import SavedTree

__all__ = [
    "BUILD", "CHECKOUT", "Collectd", "LAB_ROOT", "Network", "Notification", "PMA_FIELDS", "Sample",
    "SavedTree", "SimCard", "SimDevice", "SimInterface", "SoftRoce", "perfquery", "rdma",
    "rdma_resource", "rdma_statistic", "run", "sysfs_counters", "wait_until",
]
