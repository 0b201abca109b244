# SPDX-License-Identifier: MIT
"""The names of `ethtool -S`, in each driver's order, from Linux 6.12's source.

They are written apart from the catalog. Each function describes a physical function with every
firmware capability, in Debian's configuration.
"""

PRIORITIES = range(8)


def _each(numbers, names, prefix=""):
    """All names for the first number, then all for the next. `{}` stands for the number."""
    return [(prefix + name).format(number) for number in numbers for name in names]


def numbered(names, start=1000):
    """A different value for each name, so that a reader that mixes two up is found out."""
    return {name: start + place for place, name in enumerate(names)}


# mellanox/mlx5/core/en_stats.c
MLX5_SOFTWARE = """
    rx_packets rx_bytes tx_packets tx_bytes tx_tso_packets tx_tso_bytes tx_tso_inner_packets
    tx_tso_inner_bytes tx_added_vlan_packets tx_nop tx_mpwqe_blks tx_mpwqe_pkts rx_lro_packets
    rx_lro_bytes rx_gro_packets rx_gro_bytes rx_gro_skbs rx_gro_large_hds rx_hds_nodata_packets
    rx_hds_nodata_bytes rx_hds_nosplit_packets rx_hds_nosplit_bytes rx_ecn_mark
    rx_removed_vlan_packets rx_csum_unnecessary rx_csum_none rx_csum_complete rx_csum_complete_tail
    rx_csum_complete_tail_slow rx_csum_unnecessary_inner rx_xdp_drop rx_xdp_redirect rx_xdp_tx_xmit
    rx_xdp_tx_mpwqe rx_xdp_tx_inlnw rx_xdp_tx_nops rx_xdp_tx_full rx_xdp_tx_err rx_xdp_tx_cqe
    tx_csum_none tx_csum_partial tx_csum_partial_inner tx_queue_stopped tx_queue_dropped
    tx_xmit_more tx_recover tx_cqes tx_queue_wake tx_cqe_err tx_xdp_xmit tx_xdp_mpwqe tx_xdp_inlnw
    tx_xdp_nops tx_xdp_full tx_xdp_err tx_xdp_cqes rx_wqe_err rx_mpwqe_filler_cqes
    rx_mpwqe_filler_strides rx_oversize_pkts_sw_drop rx_buff_alloc_err rx_cqe_compress_blks
    rx_cqe_compress_pkts rx_congst_umr rx_arfs_add rx_arfs_request_in rx_arfs_request_out
    rx_arfs_expired rx_arfs_err rx_recover ch_events ch_poll ch_arm ch_aff_change ch_force_irq
    ch_eq_rearm rx_xsk_packets rx_xsk_bytes rx_xsk_csum_complete rx_xsk_csum_unnecessary
    rx_xsk_csum_unnecessary_inner rx_xsk_csum_none rx_xsk_ecn_mark rx_xsk_removed_vlan_packets
    rx_xsk_xdp_drop rx_xsk_xdp_redirect rx_xsk_wqe_err rx_xsk_mpwqe_filler_cqes
    rx_xsk_mpwqe_filler_strides rx_xsk_oversize_pkts_sw_drop rx_xsk_buff_alloc_err
    rx_xsk_cqe_compress_blks rx_xsk_cqe_compress_pkts rx_xsk_congst_umr tx_xsk_xmit tx_xsk_mpwqe
    tx_xsk_inlnw tx_xsk_full tx_xsk_err tx_xsk_cqes rx_out_of_buffer rx_if_down_packets
""".split()
MLX5_VPORT = """
    rx_steer_missed_packets dev_internal_queue_oob rx_oversize_pkts_buffer rx_vport_unicast_packets
    rx_vport_unicast_bytes tx_vport_unicast_packets tx_vport_unicast_bytes
    rx_vport_multicast_packets rx_vport_multicast_bytes tx_vport_multicast_packets
    tx_vport_multicast_bytes rx_vport_broadcast_packets rx_vport_broadcast_bytes
    tx_vport_broadcast_packets tx_vport_broadcast_bytes rx_vport_rdma_unicast_packets
    rx_vport_rdma_unicast_bytes tx_vport_rdma_unicast_packets tx_vport_rdma_unicast_bytes
    rx_vport_rdma_multicast_packets rx_vport_rdma_multicast_bytes tx_vport_rdma_multicast_packets
    tx_vport_rdma_multicast_bytes vport_loopback_packets vport_loopback_bytes
""".split()
MLX5_PORT = """
    tx_packets_phy rx_packets_phy rx_crc_errors_phy tx_bytes_phy rx_bytes_phy tx_multicast_phy
    tx_broadcast_phy rx_multicast_phy rx_broadcast_phy rx_in_range_len_errors_phy
    rx_out_of_range_len_phy rx_oversize_pkts_phy rx_symbol_err_phy tx_mac_control_phy
    rx_mac_control_phy rx_unsupported_op_phy rx_pause_ctrl_phy tx_pause_ctrl_phy rx_discards_phy
    tx_discards_phy tx_errors_phy rx_undersize_pkts_phy rx_fragments_phy rx_jabbers_phy
    rx_64_bytes_phy rx_65_to_127_bytes_phy rx_128_to_255_bytes_phy rx_256_to_511_bytes_phy
    rx_512_to_1023_bytes_phy rx_1024_to_1518_bytes_phy rx_1519_to_2047_bytes_phy
    rx_2048_to_4095_bytes_phy rx_4096_to_8191_bytes_phy rx_8192_to_10239_bytes_phy
    link_down_events_phy rx_pcs_symbol_err_phy rx_corrected_bits_phy rx_err_lane_0_phy
    rx_err_lane_1_phy rx_err_lane_2_phy rx_err_lane_3_phy
""".split()
MLX5_PCIE = """
    rx_pci_signal_integrity tx_pci_signal_integrity outbound_pci_buffer_overflow
    outbound_pci_stalled_rd outbound_pci_stalled_wr outbound_pci_stalled_rd_events
    outbound_pci_stalled_wr_events
""".split()
MLX5_PRIORITY = """
    rx_prio{}_bytes rx_prio{}_packets rx_prio{}_discards tx_prio{}_bytes tx_prio{}_packets
""".split()
MLX5_PAUSE = """
    rx_{}_pause rx_{}_pause_duration tx_{}_pause tx_{}_pause_duration rx_{}_pause_transition
""".split()
MLX5_STORMS = """
    tx_pause_storm_warning_events tx_pause_storm_error_events
""".split()
MLX5_MODULE = """
    module_unplug module_bus_stuck module_high_temp module_bad_shorted
""".split()
MLX5_CHANNEL = """
    events poll arm aff_change force_irq eq_rearm
""".split()
MLX5_RX = """
    packets bytes csum_complete csum_complete_tail csum_complete_tail_slow csum_unnecessary
    csum_unnecessary_inner csum_none xdp_drop xdp_redirect lro_packets lro_bytes gro_packets
    gro_bytes gro_skbs gro_large_hds hds_nodata_packets hds_nodata_bytes hds_nosplit_packets
    hds_nosplit_bytes ecn_mark removed_vlan_packets wqe_err mpwqe_filler_cqes mpwqe_filler_strides
    oversize_pkts_sw_drop buff_alloc_err cqe_compress_blks cqe_compress_pkts congst_umr arfs_add
    arfs_request_in arfs_request_out arfs_expired arfs_err recover xdp_tx_xmit xdp_tx_mpwqe
    xdp_tx_inlnw xdp_tx_nops xdp_tx_full xdp_tx_err xdp_tx_cqes
""".split()
MLX5_TX = """
    packets bytes tso_packets tso_bytes tso_inner_packets tso_inner_bytes csum_partial
    csum_partial_inner added_vlan_packets nop timestamps mpwqe_blks mpwqe_pkts csum_none stopped
    dropped xmit_more recover cqes wake cqe_err
""".split()
MLX5_XDP = """
    xmit mpwqe inlnw nops full err cqes
""".split()
MLX5_CONGESTION = """
    rx_prio{}_buf_discard rx_prio{}_cong_discard rx_prio{}_marked
""".split()


def mlx5(pfc=0, global_pause=False, channels=1, ipoib=False):
    """Pause counters are there only for the priorities in the mask `pfc`, and never on IPoIB."""
    paused = [f"prio{priority}" for priority in PRIORITIES if pfc >> priority & 1]
    paused += ["global"] if global_pause else []
    queues = range(channels)
    return [
        *MLX5_SOFTWARE, *MLX5_VPORT, *MLX5_PORT, *([] if ipoib else ["rx_buffer_passed_thres_phy"]),
        *MLX5_PCIE, *_each(PRIORITIES, MLX5_PRIORITY), *_each([] if ipoib else paused, MLX5_PAUSE),
        *MLX5_STORMS, *MLX5_MODULE, *_each(queues, MLX5_CHANNEL, "ch{}_"),
        *_each(queues, MLX5_RX, "rx{}_"), *_each(queues, MLX5_TX, "tx{}_"),
        *_each(queues, MLX5_XDP, "tx{}_xdp_"), *_each(PRIORITIES, MLX5_CONGESTION)]


# broadcom/bnxt/bnxt_ethtool.c
BNXT_RING = """
    rx_ucast_packets rx_mcast_packets rx_bcast_packets rx_discards rx_errors rx_ucast_bytes
    rx_mcast_bytes rx_bcast_bytes tx_ucast_packets tx_mcast_packets tx_bcast_packets tx_errors
    tx_discards tx_ucast_bytes tx_mcast_bytes tx_bcast_bytes rx_tpa_eligible_pkt
    rx_tpa_eligible_bytes rx_tpa_pkt rx_tpa_bytes rx_tpa_errors rx_tpa_events rx_l4_csum_errors
    rx_resets rx_buf_errors missed_irqs
""".split()
BNXT_PORT = """
    rx_total_l4_csum_errors rx_total_resets rx_total_buf_errors rx_total_oom_discards
    rx_total_netpoll_discards rx_total_ring_discards tx_total_resets tx_total_ring_discards
    total_missed_irqs rx_64b_frames rx_65b_127b_frames rx_128b_255b_frames rx_256b_511b_frames
    rx_512b_1023b_frames rx_1024b_1518b_frames rx_good_vlan_frames rx_1519b_2047b_frames
    rx_2048b_4095b_frames rx_4096b_9216b_frames rx_9217b_16383b_frames rx_total_frames
    rx_ucast_frames rx_mcast_frames rx_bcast_frames rx_fcs_err_frames rx_ctrl_frames rx_pause_frames
    rx_pfc_frames rx_align_err_frames rx_ovrsz_frames rx_jbr_frames rx_mtu_err_frames
    rx_tagged_frames rx_double_tagged_frames rx_good_frames rx_pfc_ena_frames_pri0
    rx_pfc_ena_frames_pri1 rx_pfc_ena_frames_pri2 rx_pfc_ena_frames_pri3 rx_pfc_ena_frames_pri4
    rx_pfc_ena_frames_pri5 rx_pfc_ena_frames_pri6 rx_pfc_ena_frames_pri7 rx_undrsz_frames
    rx_eee_lpi_events rx_eee_lpi_duration rx_bytes rx_runt_bytes rx_runt_frames rx_stat_discard
    rx_stat_err tx_64b_frames tx_65b_127b_frames tx_128b_255b_frames tx_256b_511b_frames
    tx_512b_1023b_frames tx_1024b_1518b_frames tx_good_vlan_frames tx_1519b_2047b_frames
    tx_2048b_4095b_frames tx_4096b_9216b_frames tx_9217b_16383b_frames tx_good_frames
    tx_total_frames tx_ucast_frames tx_mcast_frames tx_bcast_frames tx_pause_frames tx_pfc_frames
    tx_jabber_frames tx_fcs_err_frames tx_err tx_fifo_underruns tx_pfc_ena_frames_pri0
    tx_pfc_ena_frames_pri1 tx_pfc_ena_frames_pri2 tx_pfc_ena_frames_pri3 tx_pfc_ena_frames_pri4
    tx_pfc_ena_frames_pri5 tx_pfc_ena_frames_pri6 tx_pfc_ena_frames_pri7 tx_eee_lpi_events
    tx_eee_lpi_duration tx_total_collisions tx_bytes tx_xthol_frames tx_stat_discard tx_stat_error
    link_down_events continuous_pause_events resume_pause_events continuous_roce_pause_events
    resume_roce_pause_events
""".split()


def bnxt_en(channels=1):
    def by_class(way):
        return [*_each(PRIORITIES, ["bytes_cos{}", "packets_cos{}"], f"{way}_"),
                *_each(PRIORITIES, [f"{way}_duration_us", f"{way}_transitions"], "pfc_pri{}_")]

    return [
        *_each(range(channels), BNXT_RING, "[{}]: "), *BNXT_PORT, *by_class("rx"),
        "rx_bits", "rx_buffer_passed_threshold", "rx_pcs_symbol_err", "rx_corrected_bits",
        *_each(PRIORITIES, ["rx_discard_bytes_cos{}", "rx_discard_packets_cos{}"]),
        "rx_fec_corrected_blocks", "rx_fec_uncorrectable_blocks", "rx_filter_miss", *by_class("tx"),
        *(f"{way}_{unit}_pri{priority}" for way in ("rx", "tx") for unit in ("bytes", "packets")
          for priority in PRIORITIES)]


# intel/ice/ice_ethtool.c
ICE_FUNCTION = """
    rx_unicast tx_unicast rx_multicast tx_multicast rx_broadcast tx_broadcast rx_bytes tx_bytes
    rx_dropped rx_unknown_protocol rx_alloc_fail rx_pg_alloc_fail tx_errors tx_linearize tx_busy
    tx_restart
""".split()
ICE_PORT = """
    rx_bytes.nic tx_bytes.nic rx_unicast.nic tx_unicast.nic rx_multicast.nic tx_multicast.nic
    rx_broadcast.nic tx_broadcast.nic tx_errors.nic tx_timeout.nic rx_size_64.nic tx_size_64.nic
    rx_size_127.nic tx_size_127.nic rx_size_255.nic tx_size_255.nic rx_size_511.nic tx_size_511.nic
    rx_size_1023.nic tx_size_1023.nic rx_size_1522.nic tx_size_1522.nic rx_size_big.nic
    tx_size_big.nic link_xon_rx.nic link_xon_tx.nic link_xoff_rx.nic link_xoff_tx.nic
    tx_dropped_link_down.nic rx_undersize.nic rx_fragments.nic rx_oversize.nic rx_jabber.nic
    rx_csum_bad.nic rx_eipe_error.nic rx_dropped.nic rx_crc_errors.nic illegal_bytes.nic
    mac_local_faults.nic mac_remote_faults.nic fdir_sb_match.nic fdir_sb_status.nic
    tx_hwtstamp_skipped tx_hwtstamp_timeouts tx_hwtstamp_flushed tx_hwtstamp_discarded
    late_cached_phc_updates
""".split()


def ice(channels=1):
    queues, units, frames = range(channels), ["packets", "bytes"], ["xon.nic", "xoff.nic"]
    return [
        *ICE_FUNCTION, *_each(queues, units, "tx_queue_{}_"), *_each(queues, units, "rx_queue_{}_"),
        *ICE_PORT, *_each(PRIORITIES, frames, "tx_priority_{}_"),
        *_each(PRIORITIES, frames, "rx_priority_{}_")]


# hisilicon/hns3/hns3_ethtool.c and hns3pf/hclge_main.c
HNS3_TX = """
    dropped seg_pkt_cnt packets bytes more push mem_doorbell wake busy copy vlan_err l4_proto_err
    l2l3l4_err tso_err over_max_recursion hw_limitation bounce spare_full copy_bits_err sgl
    skb2sgl_err map_sg_err
""".split()
HNS3_RX = """
    dropped seg_pkt_cnt packets bytes errors reuse_pg_cnt err_pkt_len err_bd_num l2_err
    l3l4_csum_err csum_complete multicast non_reuse_pg frag_alloc_err frag_alloc
""".split()
HNS3_MAC = """
    mac_tx_mac_pause_num mac_rx_mac_pause_num mac_tx_pause_xoff_time mac_rx_pause_xoff_time
    mac_tx_control_pkt_num mac_rx_control_pkt_num mac_tx_pfc_pkt_num mac_tx_pfc_pri0_pkt_num
    mac_tx_pfc_pri1_pkt_num mac_tx_pfc_pri2_pkt_num mac_tx_pfc_pri3_pkt_num mac_tx_pfc_pri4_pkt_num
    mac_tx_pfc_pri5_pkt_num mac_tx_pfc_pri6_pkt_num mac_tx_pfc_pri7_pkt_num
    mac_tx_pfc_pri0_xoff_time mac_tx_pfc_pri1_xoff_time mac_tx_pfc_pri2_xoff_time
    mac_tx_pfc_pri3_xoff_time mac_tx_pfc_pri4_xoff_time mac_tx_pfc_pri5_xoff_time
    mac_tx_pfc_pri6_xoff_time mac_tx_pfc_pri7_xoff_time mac_rx_pfc_pkt_num mac_rx_pfc_pri0_pkt_num
    mac_rx_pfc_pri1_pkt_num mac_rx_pfc_pri2_pkt_num mac_rx_pfc_pri3_pkt_num mac_rx_pfc_pri4_pkt_num
    mac_rx_pfc_pri5_pkt_num mac_rx_pfc_pri6_pkt_num mac_rx_pfc_pri7_pkt_num
    mac_rx_pfc_pri0_xoff_time mac_rx_pfc_pri1_xoff_time mac_rx_pfc_pri2_xoff_time
    mac_rx_pfc_pri3_xoff_time mac_rx_pfc_pri4_xoff_time mac_rx_pfc_pri5_xoff_time
    mac_rx_pfc_pri6_xoff_time mac_rx_pfc_pri7_xoff_time mac_tx_total_pkt_num mac_tx_total_oct_num
    mac_tx_good_pkt_num mac_tx_bad_pkt_num mac_tx_good_oct_num mac_tx_bad_oct_num mac_tx_uni_pkt_num
    mac_tx_multi_pkt_num mac_tx_broad_pkt_num mac_tx_undersize_pkt_num mac_tx_oversize_pkt_num
    mac_tx_64_oct_pkt_num mac_tx_65_127_oct_pkt_num mac_tx_128_255_oct_pkt_num
    mac_tx_256_511_oct_pkt_num mac_tx_512_1023_oct_pkt_num mac_tx_1024_1518_oct_pkt_num
    mac_tx_1519_2047_oct_pkt_num mac_tx_2048_4095_oct_pkt_num mac_tx_4096_8191_oct_pkt_num
    mac_tx_8192_9216_oct_pkt_num mac_tx_9217_12287_oct_pkt_num mac_tx_12288_16383_oct_pkt_num
    mac_tx_1519_max_good_pkt_num mac_tx_1519_max_bad_pkt_num mac_rx_total_pkt_num
    mac_rx_total_oct_num mac_rx_good_pkt_num mac_rx_bad_pkt_num mac_rx_good_oct_num
    mac_rx_bad_oct_num mac_rx_uni_pkt_num mac_rx_multi_pkt_num mac_rx_broad_pkt_num
    mac_rx_undersize_pkt_num mac_rx_oversize_pkt_num mac_rx_64_oct_pkt_num mac_rx_65_127_oct_pkt_num
    mac_rx_128_255_oct_pkt_num mac_rx_256_511_oct_pkt_num mac_rx_512_1023_oct_pkt_num
    mac_rx_1024_1518_oct_pkt_num mac_rx_1519_2047_oct_pkt_num mac_rx_2048_4095_oct_pkt_num
    mac_rx_4096_8191_oct_pkt_num mac_rx_8192_9216_oct_pkt_num mac_rx_9217_12287_oct_pkt_num
    mac_rx_12288_16383_oct_pkt_num mac_rx_1519_max_good_pkt_num mac_rx_1519_max_bad_pkt_num
    mac_tx_fragment_pkt_num mac_tx_undermin_pkt_num mac_tx_jabber_pkt_num mac_tx_err_all_pkt_num
    mac_tx_from_app_good_pkt_num mac_tx_from_app_bad_pkt_num mac_rx_fragment_pkt_num
    mac_rx_undermin_pkt_num mac_rx_jabber_pkt_num mac_rx_fcs_err_pkt_num
    mac_rx_send_app_good_pkt_num mac_rx_send_app_bad_pkt_num
""".split()


def hns3(channels=1):
    queues = range(channels)
    return [*_each(queues, HNS3_TX, "txq{}_"), *_each(queues, HNS3_RX, "rxq{}_"), *HNS3_MAC,
            *_each(queues, ["txq{}_pktnum_rcd"]), *_each(queues, ["rxq{}_pktnum_rcd"])]


# pensando/ionic/ionic_stats.c
IONIC_FUNCTION = """
    tx_packets tx_bytes rx_packets rx_bytes tx_tso tx_tso_bytes tx_csum_none tx_csum rx_csum_none
    rx_csum_complete rx_csum_error hw_tx_dropped hw_rx_dropped hw_rx_over_errors hw_rx_missed_errors
    hw_tx_aborted_errors xdp_drop xdp_aborted xdp_pass xdp_tx xdp_redirect xdp_frames
""".split()
IONIC_PORT = """
    frames_rx_ok frames_rx_all frames_rx_bad_fcs frames_rx_bad_all octets_rx_ok octets_rx_all
    frames_rx_unicast frames_rx_multicast frames_rx_broadcast frames_rx_pause frames_rx_bad_length
    frames_rx_undersized frames_rx_oversized frames_rx_fragments frames_rx_jabber frames_rx_pripause
    frames_rx_stomped_crc frames_rx_too_long frames_rx_vlan_good frames_rx_dropped
    frames_rx_less_than_64b frames_rx_64b frames_rx_65b_127b frames_rx_128b_255b frames_rx_256b_511b
    frames_rx_512b_1023b frames_rx_1024b_1518b frames_rx_1519b_2047b frames_rx_2048b_4095b
    frames_rx_4096b_8191b frames_rx_8192b_9215b frames_rx_other frames_tx_ok frames_tx_all
    frames_tx_bad octets_tx_ok octets_tx_total frames_tx_unicast frames_tx_multicast
    frames_tx_broadcast frames_tx_pause frames_tx_pripause frames_tx_vlan frames_tx_less_than_64b
    frames_tx_64b frames_tx_65b_127b frames_tx_128b_255b frames_tx_256b_511b frames_tx_512b_1023b
    frames_tx_1024b_1518b frames_tx_1519b_2047b frames_tx_2048b_4095b frames_tx_4096b_8191b
    frames_tx_8192b_9215b frames_tx_other frames_tx_pri_0 frames_tx_pri_1 frames_tx_pri_2
    frames_tx_pri_3 frames_tx_pri_4 frames_tx_pri_5 frames_tx_pri_6 frames_tx_pri_7 frames_rx_pri_0
    frames_rx_pri_1 frames_rx_pri_2 frames_rx_pri_3 frames_rx_pri_4 frames_rx_pri_5 frames_rx_pri_6
    frames_rx_pri_7 tx_pripause_0_1us_count tx_pripause_1_1us_count tx_pripause_2_1us_count
    tx_pripause_3_1us_count tx_pripause_4_1us_count tx_pripause_5_1us_count tx_pripause_6_1us_count
    tx_pripause_7_1us_count rx_pripause_0_1us_count rx_pripause_1_1us_count rx_pripause_2_1us_count
    rx_pripause_3_1us_count rx_pripause_4_1us_count rx_pripause_5_1us_count rx_pripause_6_1us_count
    rx_pripause_7_1us_count rx_pause_1us_count frames_tx_truncated
""".split()
IONIC_TX = """
    pkts bytes clean dma_map_err linearize frags tso tso_bytes hwstamp_valid hwstamp_invalid
    csum_none csum vlan_inserted xdp_frames
""".split()
IONIC_RX = """
    pkts bytes dma_map_err alloc_err csum_none csum_complete csum_error hwstamp_valid
    hwstamp_invalid dropped vlan_stripped xdp_drop xdp_aborted xdp_pass xdp_tx xdp_redirect
""".split()


def ionic(channels=1):
    queues = range(channels)
    return [*IONIC_FUNCTION, *IONIC_PORT, *_each(queues, IONIC_TX, "tx_{}_"),
            *_each(queues, IONIC_RX, "rx_{}_")]


# By the name that `ethtool -i` gives.
DRIVERS = {"mlx5_core": mlx5, "bnxt_en": bnxt_en, "ice": ice, "hns3": hns3, "ionic": ionic}
