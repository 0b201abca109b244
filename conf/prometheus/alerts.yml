# Alerts for `rdmastat --listen`, under the job "rdma" of scrape.yml. Their levels are doctor's
# defaults. One whose group is not collected never fires.
#
# Errors are counted from their lowest value in the window. increase() would take all that a counter
# holds after a reboot, or after a restart of rdmastat that follows a clear, for new errors.
groups:
  - name: rdma-ports
    rules:
      # Needs --profile or --expect-rate, and then also knows of a port that was lost before a boot.
      - alert: RdmaExpectedPortMissing
        expr: rdma_self_missing_ports > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lacks an active port that its profile counts on"
          description: Run `rdmastat doctor --profile FILE` there, which names the port and the cause.

      # Virtual functions have no link_layer, and come and go with their containers.
      - alert: RdmaPortGone
        expr: |
          group by (job, instance, device, port) (last_over_time(rdma_port_link_layer[1h]))
            unless on (instance, device, port) rdma_port_link_layer
            unless on (instance, device) rdma_self_stuck == 1
            and on (job, instance) up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has vanished"
          description: See the kernel's log and lspci. Reload the driver, or reseat the card.

      # A port that is down, has never carried a packet and was not lately active is taken to be unused.
      - alert: RdmaLinkDown
        expr: |
          (rdma_port_state == 2 or rdma_port_state == 3
            or rdma_port_state == 1 and on (instance, device, port) (
              rdma_port_rx_packets_total > 0 or max_over_time(rdma_port_state[1h]) >= 4))
            and on (instance, device, port) rdma_port_link_layer
            unless on (instance, device, port) rdma_port_role_info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} is not active"
          description: >-
            Run `rdmastat doctor` there. If the link is down, reseat the cable and check the switch's
            port; if it is up, check the subnet manager.

      - alert: RdmaLinkFlapping
        expr: |
          max by (job, instance, device, port) (
            last_over_time(rdma_port_link_downed_total[1h]) - min_over_time(rdma_port_link_downed_total[1h]) >= 3
              or last_over_time(rdma_eth_carrier_losses_total[1h]) - min_over_time(rdma_eth_carrier_losses_total[1h]) >= 3)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has dropped 3 times or more in an hour"
          description: Drain the node. Reseat the cable at both ends, then replace it.

      - alert: RdmaLinkDegraded
        expr: rdma_port_link_degraded == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} is slower than it should be"
          description: Reseat the cable at both ends, then replace it. In a bond, look for a member that is down.

      # A few errors prove no rate. The label keeps `or` from dropping the far end's errors.
      - alert: RdmaBitErrorRate
        expr: |
          max by (job, instance, device, port) (
            last_over_time(rdma_port_symbol_error_total[15m]) - min_over_time(rdma_port_symbol_error_total[15m]) > 10
              or label_replace(
                last_over_time(rdma_peer_symbol_error_total[15m]) - min_over_time(rdma_peer_symbol_error_total[15m]) > 10,
                "end", "far", "", ""))
            / on (instance, device, port) group_left () (900 * 8 * rdma_port_link_rate_bytes_per_second)
            > 1e-12
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has a bit error rate above 1e-12"
          description: Clean and reseat the cable at both ends, then replace it.

      # A link makes a burst of them as it trains.
      - alert: RdmaUncorrectableBlocks
        expr: |
          rdma_eth_fec_uncorrectable_total - min_over_time(rdma_eth_fec_uncorrectable_total[1h]) >= 100
            unless changes(rdma_eth_carrier_losses_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} receives blocks that FEC cannot repair"
          description: Clean and reseat the cable at both ends, then replace it.

      # Traffic and waiting fill a 32-bit counter on any busy port.
      - alert: RdmaCounterSaturated
        expr: rdma_port_saturated{counter!~"port_xmit_wait|.*_data|.*_packets"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has filled {{ $labels.counter }}, which hides new errors"
          description: Run `rdmastat doctor` there, which gives the command that clears only this counter.

      # A port without a link has no light either.
      - alert: RdmaOpticsOutOfRange
        expr: |
          max by (job, instance, device, port, member, monitor) (abs(rdma_optics_out_of_range)) > 0
            and on (instance, device, port) rdma_port_state >= 4
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has a module whose {{ $labels.monitor }} is out of its range"
          description: For rx_power, clean the fibre; for temperature, check the airflow; otherwise replace the module.

  - name: rdma-flow-control
    rules:
      - {record: "rdma:lossless_priority", labels: {priority: "0"}, expr: rdma_eth_pfc_mask % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "1"}, expr: floor(rdma_eth_pfc_mask / 2) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "2"}, expr: floor(rdma_eth_pfc_mask / 4) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "3"}, expr: floor(rdma_eth_pfc_mask / 8) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "4"}, expr: floor(rdma_eth_pfc_mask / 16) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "5"}, expr: floor(rdma_eth_pfc_mask / 32) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "6"}, expr: floor(rdma_eth_pfc_mask / 64) % 2 == 1}
      - {record: "rdma:lossless_priority", labels: {priority: "7"}, expr: floor(rdma_eth_pfc_mask / 128) % 2 == 1}

      - alert: RdmaLosslessDiscards
        expr: |
          rdma_eth_discards_total - min_over_time(rdma_eth_discards_total[1h]) >= 100
            and on (instance, device, port, member, priority) rdma:lossless_priority
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} drops packets of the lossless priority {{ $labels.priority }}"
          description: Check that the switch has PFC on this priority, and that the port's buffers suit the cable's length.

      - alert: RdmaPortPaused
        expr: |
          max by (job, instance, device, port) (
            rate(rdma_eth_pause_seconds_total{direction="rx"}[5m])
              or rate(rdma_eth_link_pause_seconds_total{direction="rx"}[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} is paused by its switch for over 20% of the time"
          description: Look for a slow receiver, which RdmaSlowReceiver names, or a congested path. Check that ECN is on.

      - alert: RdmaSlowReceiver
        expr: |
          max by (job, instance, device, port) (
            rate(rdma_eth_pause_seconds_total{direction="tx"}[5m])
              or rate(rdma_eth_link_pause_seconds_total{direction="tx"}[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} pauses its switch for over half of the time"
          description: Run `rdmastat doctor` there. Look for a degraded PCIe link, or memory on the far NUMA node.

      - alert: RdmaPauseStorm
        expr: rdma_eth_pause_storms_total - min_over_time(rdma_eth_pause_storms_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }} has had a pause storm"
          description: The host stopped taking packets, which can stall other nodes. Drain it, and see the kernel's log.

  - name: rdma-adapters
    rules:
      # A virtual machine is shown links that are made up.
      - alert: RdmaPcieDegraded
        expr: rdma_pcie_degraded == 1 unless on (instance, device) rdma_pcie_virtual_machine
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} has a PCIe link below what both its ends allow"
          description: "`rdmastat doctor` names the link. Reseat the card and its riser, and check the slot in the BIOS."

      - alert: RdmaAdapterHot
        expr: rdma_pcie_temperature_celsius >= rdma_pcie_critical_temperature_celsius
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} has reached its critical temperature"
          description: Check the fans, and that air reaches the adapter.

      # The other reporters recover by themselves.
      - alert: RdmaFirmwareInError
        expr: rdma_eth_health_in_error{reporter=~"fw|fw_fatal"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} has its health reporter {{ $labels.reporter }} in error"
          description: Drain the node, and run `devlink health diagnose` before you reset the adapter.

      - alert: RdmaDeviceStuck
        expr: rdma_self_stuck == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }} does not answer"
          description: Drain the node, and see the kernel's log for firmware errors. It may need a reboot.

      - alert: RdmaExporterSilent
        expr: up{job="rdma"} == 0 or absent(up{job="rdma"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rdmastat gives no readings{{ with $labels.instance }} at {{ . }}{{ end }}"
          description: No other RDMA alert can fire there. See `systemctl status rdmastat`, and the targets of the job.

  - name: rdma-jobs
    rules:
      # A job's series can begin with its errors, and end a moment later. One that only missed a
      # scrape is not new.
      - alert: RdmaJobCompletionsFailed
        expr: |
          increase(rdma_job_wc_failed_total[15m]) > 0
            or max_over_time(rdma_job_wc_failed_total[15m]) > 0
              unless last_over_time(rdma_job_wc_failed_total[1h] offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_kind }} {{ $labels.job_id }} on {{ $labels.instance }} has had failed completions"
          description: >-
            `journalctl -u rdmastat` there gives the status and the peer. Run `rdmastat explain STATUS`,
            and `rdmastat doctor` on both nodes.

  # A cable between two switches alerts from each end that shows the fault.
  - name: rdma-fabric
    rules:
      # The far end is not known of a link that went down before the poller started.
      - record: rdma:fabric_link
        expr: |
          group by (job, instance, guid, node, port, peer_node, peer_port) (rdma_fabric_link_info)
            or on (instance, guid, port) group by (job, instance, guid, node, port) (rdma_fabric_state)

      # A node takes some minutes to reboot, and physical state 3 is a port that was disabled.
      - alert: RdmaFabricLinkDown
        expr: |
          rdma:fabric_link and on (instance, guid, port) (rdma_fabric_state < 4 unless rdma_fabric_phys_state == 3)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The link {{ $labels.node }} port {{ $labels.port }}{{ with $labels.peer_node }} <-> {{ . }} port {{ $labels.peer_port }}{{ end }} is not active"
          description: Check that the far end has power. Reseat the cable at both ends, then replace it.

      # Its counter appears with the link's first drop ever, which is therefore not counted.
      - alert: RdmaFabricLinkFlapping
        expr: |
          rdma:fabric_link and on (instance, guid, port)
            last_over_time(rdma_fabric_link_downed_total[1h]) - min_over_time(rdma_fabric_link_downed_total[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The link {{ $labels.node }} port {{ $labels.port }}{{ with $labels.peer_node }} <-> {{ . }} port {{ $labels.peer_port }}{{ end }} has dropped 3 times or more in an hour"
          description: Unless its node was rebooted that often, reseat the cable at both ends, then replace it.

      - alert: RdmaFabricLinkDegraded
        expr: rdma:fabric_link and on (instance, guid, port) rdma_fabric_link_degraded == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The link {{ $labels.node }} port {{ $labels.port }}{{ with $labels.peer_node }} <-> {{ . }} port {{ $labels.peer_port }}{{ end }} is slower than both ends allow"
          description: Reseat the cable at both ends, then replace it.

      # The sum, since a counter that was 0 has no earlier value to rise from.
      - alert: RdmaFabricLinkErrors
        expr: |
          rdma:fabric_link and on (instance, guid, port)
            rdma_fabric_errors_total - min_over_time(rdma_fabric_errors_total[15m]) >= 100
        labels: {severity: warning}
        annotations:
          summary: "The link {{ $labels.node }} port {{ $labels.port }}{{ with $labels.peer_node }} <-> {{ . }} port {{ $labels.peer_port }}{{ end }} has errors"
          description: "`rdmastat fabric` names the counters. For symbol or receive errors, reseat the cable, then replace it."

      - alert: RdmaFabricLinkCongested
        expr: rdma:fabric_link and on (instance, guid, port) avg_over_time(rdma_fabric_xmit_wait_ratio[5m]) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The link {{ $labels.node }} port {{ $labels.port }}{{ with $labels.peer_node }} <-> {{ . }} port {{ $labels.peer_port }}{{ end }} waits for over 20% of the time"
          description: Follow the waiting links to the node that receives too slowly, or is sent too much.

      - alert: RdmaFabricSwitchSilent
        expr: rdma_fabric_switch_silent == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The switch {{ $labels.node }} does not answer"
          description: Check its power and its log. The poller's log says what was not answered.

      - alert: RdmaFabricUnreadable
        expr: rdma_fabric_unreadable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read the fabric"
          description: No other fabric alert can fire. `journalctl -u rdmastat` there says why.
