# Copy these entries into your own configuration. Paths are relative to this file.
rule_files:
  - leafwatch.rules.yml

scrape_configs:
  # The rules look for this job name. Dashboards that share a store give the same figures, so scrape one of them.
  - job_name: leafwatch
    scrape_interval: 1m
    static_configs:
      - targets: ["127.0.0.1:7432"]
    # Once Leafwatch has accounts, put a viewer's API token in a file that only Prometheus can read:
    # authorization:
    #   credentials_file: /etc/prometheus/leafwatch.token
    # Behind a TLS proxy:
    # scheme: https
