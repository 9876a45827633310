# An example for a Prometheus without the operator. It scrapes the chart's default install.
global:
  scrape_interval: 30s

rule_files:
  - ../helm/driftwarden/files/alerts.yaml

scrape_configs:
  # The rules select this job by name.
  - job_name: driftwarden
    # Keeps the drifted object's `namespace` if a target label of that name is ever added.
    honor_labels: true
    # The Service is headless, so its name gives the address of every replica.
    dns_sd_configs:
      - names: [driftwarden.driftwarden.svc.cluster.local]
        type: A
        port: 9464
