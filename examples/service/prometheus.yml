# Add this to Prometheus's configuration. Beside it go alerts.yml, and a copy of the viewer.token in the
# service's state folder that only Prometheus can read.

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: starwheel  # The rules go by this name.
    scrape_interval: 30s
    authorization:
      credentials_file: viewer.token
    # From another machine, add `scheme: https` and give the service's public address.
    static_configs:
      - targets: ["127.0.0.1:8418"]
