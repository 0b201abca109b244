# For the Prometheus server, with write_prometheus; scrape.yml is for rdmastat, which is recommended.
# Add this job to scrape_configs, with your nodes as its targets.
scrape_configs:
  - job_name: collectd
    static_configs:
      - targets: ["127.0.0.1:9103"]
    # Keeps collectd's host name as "instance".
    honor_labels: true
    # collectd gives one label, as in rdma="mlx5_0-port1" or rdma="job-slurm-123".
    metric_relabel_configs:
      - source_labels: [rdma]
        regex: '(\w+)-port\d+'
        target_label: device
      - source_labels: [rdma]
        regex: '\w+-port(\d+)'
        target_label: port
      - source_labels: [rdma]
        regex: '(\w+)'
        target_label: device
      - source_labels: [rdma]
        regex: 'job-(.+)'
        target_label: rdma_job
