# SPDX-License-Identifier: MIT
"""Counter names as the drivers' own sources spell them, written apart from the catalog."""


def each(prefix, numbers, suffix=""):
    return [f"{prefix}{number}{suffix}" for number in numbers]


LANES = [*range(8), 15]

# hw/hfi1/chip.c and verbs.c, with a few of the device's 300 error bits.
HFI1_PORT = """
    TxUnVLErr,32 TxInvalLen,32 TxMMLenErr,32 TxUnderrun,32 TxFlowStall,32 TxDropped,32 TxHdrErr,32
    TxPkt TxWords TxWait RxPkt RxWords SwLinkDown,32 SwLinkUp,32 UnknownFrame XmitDscd,32
    XmitCstrErr RcvCstrErr LoopPkts RcResend RnrNak OtherNak RcTimeOut PktDrop DmaWait RcSeqNak
    RcDupRew RdmaSeq Unaligned SeqNak RcCrWait RcAcks RcQacks RcDelayComp
""".split() + each("RcvHdrOvr", range(160)) + each("XmitDscdVl", LANES, ",32") + [
    name for prefix in ("TxFlitVL", "TxPktVL", "TxWaitVL") for name in each(prefix, LANES)]
HFI1_REPLAYS = "DcTotCrc DcCrcLn0 DcCrcLn1 DcCrcLn2 DcCrcLn3 DcMultLn DcTxReplay DcRxReplay".split()
HFI1_DEVICE = HFI1_REPLAYS + """
    RcvOverflow,32 RxLenErr,32 RxShrErr,32 RxICrcErr,32 RxEbpCnt,32 RxTIDFullEr,32 RxTIDInvalid,32
    RxTidFLGMs,32 RxCtxEgrS,32 RxTidFLSMs,32 CcePciCrSt,32 CceErrInt,32 CceSdmaInt,32 DcUnctblErr
    DcRcvErr DcFmCfgErr DcRmtPhyErr DcDroppedPkt DcMcXmitPkts DcMcRcvPkts DcXmitCorr DcRcvCorrCnt
    DcRxFCntl DcXmitFCntl DcXmitFlits DcRcvFlits DcXmitPkts DcRcvPkts DcRcvFcn DcRcvBcn DcRcvBbl
    DcMarkFcn DcLinkSeqCrc DcEsc0 DcEsc1 DcReinitPeer DcSbe DcMiscFlg DcGoodLTP DcAccLTP DcPrfRxFlit
    DcPrfTxFlit DcPrfClk DcFltCrdts DcPauseComp Intr RcvLimit SeqDrop0 vTxWait PioWait PioDrain
    KmemWait TidWait SendSched MISC_PLL_LOCK_FAIL_ERR PioCsrParityErr TxLinkdownErr DRIVER_KernIntr
    DRIVER_ErrorIntr DRIVER_NoPIOBufs DRIVER_CtxtsOpen DRIVER_EgrBufFull DRIVER_EgrHdrFull
""".split() + [name for prefix in ("DcRxFlitVl", "DcRxPktVl", "DcRcvFcnVl", "DcRcvBcnVl")
               for name in each(prefix, LANES)]

# Pensando's firmware, and AMD's exporters for the later ones.
IONIC_FAULTS = """
    req_rx_pkt_seq_err req_rx_rnr_retry_err req_rx_rmt_acc_err req_rx_rmt_req_err req_rx_oper_err
    req_rx_impl_nak_seq_err req_rx_cqe_err req_rx_dup_response req_rx_inval_pkts req_tx_loc_acc_err
    req_tx_loc_oper_err req_tx_mem_mgmt_err req_tx_retry_excd_err req_tx_loc_sgl_inv_err
    resp_rx_dup_request resp_rx_outof_buf resp_rx_outouf_seq resp_rx_cqe_err resp_rx_loc_len_err
    resp_rx_inval_request resp_rx_loc_oper_err resp_rx_outof_atomic resp_tx_pkt_seq_err
    resp_tx_rmt_inval_req_err resp_tx_rmt_acc_err resp_tx_rmt_oper_err resp_tx_rnr_retry_err
    resp_tx_loc_sgl_inv_err resp_rx_ccl_cts_outouf_seq resp_rx_s0_table_err tx_rdma_ack_timeout
    tx_rdma_ccl_cts_ack_timeout rx_rdma_mtu_discard_pkts
""".split()
IONIC_OTHERS = """
    tx_rdma_cnp_pkts rx_rdma_cnp_pkts rx_rdma_ecn_pkts req_rx_cqe_flush resp_rx_cqe_flush
    rx_rdma_ccl_cts_bytes tx_rdma_ccl_cts_bytes rx_rdma_ccl_cts_pkts tx_rdma_ccl_cts_pkts
    tx_rdma_retx_bytes tx_rdma_retx_pkts tx_rdma_ccl_cts_retx_bytes tx_rdma_ccl_cts_retx_pkts
""".split()

# Alibaba's out-of-tree driver.
ERDMA_FAULTS = """
    listen_failed_cnt accept_failed_cnt reject_failed_cnt connect_failed_cnt connect_timeout_cnt
    verbs_alloc_mr_failed_cnt verbs_create_qp_failed_cnt verbs_reg_usr_mr_failed_cnt
    hw_disable_drop_cnt hw_bps_limit_drop_cnt hw_pps_limit_drop_cnt hw_rx_disable_drop_cnt
    hw_rx_bps_limit_drop_cnt hw_rx_pps_limit_drop_cnt
""".split()
ERDMA_OTHERS = """
    listen_create_cnt listen_ipv6_cnt accept_total_cnt reject_cnt connect_total_cnt
    connect_reset_cnt cmdq_submitted_cnt cmdq_cq_armed_cnt erdma_aeq_event_cnt verbs_alloc_pd_cnt
    verbs_destroy_qp_cnt hw_tx_reqs_cnt
""".split()

# hw/zrdma/verbs.c in the openEuler and deepin kernels.
ZRDMA_FAULTS = """
    duplicate_request out_of_sequence packet_seq_err req_cqe_error req_remote_access_errors
    req_remote_invalid_request req_remote_operation_errors req_local_length_error resp_cqe_error
    resp_remote_access_errors resp_remote_invalid_request resp_remote_operation_errors resp_rnr_nak
    rnr_nak_retry_err rx_icrc_encapsulated
""".split()
ZRDMA_OTHERS = """
    np_cnp_sent np_ecn_marked_roce_packets rp_cnp_handled rx_read_requests rx_write_requests
    roce_slow_restart_cnps
""".split()
