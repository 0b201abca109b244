# For the Prometheus server: add this job to scrape_configs, with the nodes that run
# `rdmastat --listen` as its targets.
scrape_configs:
  - job_name: rdma
    # Keep it a multiple of rdmastat's interval, which is 5 s by default.
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:19315"]

# And these to rule_files. The dashboards need both.
rule_files:
  - alerts.yml
  - rules.yml
