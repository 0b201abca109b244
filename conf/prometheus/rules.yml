# Recording rules for the dashboards of conf/grafana, so that the cluster's reads a few series and
# not those of every port.
#
# A rate is left out while its counter has fallen within the window. After a reboot, or a restart of
# rdmastat that follows a clear, rate() would take all that the counter holds for new.
groups:
  - name: rdma-overview
    interval: 30s
    rules:
      - record: job:rdma_bytes:rate5m
        labels: {direction: rx}
        expr: |
          sum by (job) (
            rate(rdma_port_rx_bytes_total[5m]) unless resets(rdma_port_rx_bytes_total[5m]) > 0)
      - record: job:rdma_bytes:rate5m
        labels: {direction: tx}
        expr: |
          sum by (job) (
            rate(rdma_port_tx_bytes_total[5m]) unless resets(rdma_port_tx_bytes_total[5m]) > 0)
      - record: instance:rdma_bytes:rate5m
        labels: {direction: rx}
        expr: |
          sum by (job, instance) (
            rate(rdma_port_rx_bytes_total[5m]) unless resets(rdma_port_rx_bytes_total[5m]) > 0)
      - record: instance:rdma_bytes:rate5m
        labels: {direction: tx}
        expr: |
          sum by (job, instance) (
            rate(rdma_port_tx_bytes_total[5m]) unless resets(rdma_port_tx_bytes_total[5m]) > 0)
      - record: job:rdma_ports:count
        expr: count_values by (job) ("state", rdma_port_state)

      # The rest have a series only for a port that has something to show.
      - record: port:rdma_xmit_wait:rate5m
        expr: |
          topk by (job) (10,
            rate(rdma_port_xmit_wait_total[5m]) > 0 unless resets(rdma_port_xmit_wait_total[5m]) > 0)
      - record: port:rdma_paused:ratio5m
        expr: |
          topk by (job) (10, max by (job, instance, device, port, direction) (
            (rate(rdma_eth_pause_seconds_total[5m]) unless resets(rdma_eth_pause_seconds_total[5m]) > 0)
              or (rate(rdma_eth_link_pause_seconds_total[5m]) unless resets(rdma_eth_link_pause_seconds_total[5m]) > 0)) > 0)
      - record: port:rdma_errors:rate5m
        labels: {counter: symbol_error}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_port_symbol_error_total[5m]) unless resets(rdma_port_symbol_error_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: link_error_recovery}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_port_link_error_recovery_total[5m]) unless resets(rdma_port_link_error_recovery_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: link_downed}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_port_link_downed_total[5m]) unless resets(rdma_port_link_downed_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: port_rcv_errors}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_port_rcv_errors_total[5m]) unless resets(rdma_port_rcv_errors_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: port_xmit_discards}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_port_xmit_discards_total[5m]) unless resets(rdma_port_xmit_discards_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: local_ack_timeout_err}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_driver_local_ack_timeout_err_total[5m]) unless resets(rdma_driver_local_ack_timeout_err_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: packet_seq_err}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_driver_packet_seq_err_total[5m]) unless resets(rdma_driver_packet_seq_err_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: out_of_buffer}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_driver_out_of_buffer_total[5m]) unless resets(rdma_driver_out_of_buffer_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: eth_crc_errors}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_eth_crc_errors_total[5m]) unless resets(rdma_eth_crc_errors_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: eth_fec_uncorrectable}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_eth_fec_uncorrectable_total[5m]) unless resets(rdma_eth_fec_uncorrectable_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: eth_carrier_losses}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_eth_carrier_losses_total[5m]) unless resets(rdma_eth_carrier_losses_total[5m]) > 0) > 0
      - record: port:rdma_errors:rate5m
        labels: {counter: peer_symbol_error}
        expr: |
          sum by (job, instance, device, port) (
            rate(rdma_peer_symbol_error_total[5m]) unless resets(rdma_peer_symbol_error_total[5m]) > 0) > 0
