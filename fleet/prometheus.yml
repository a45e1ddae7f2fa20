# A Prometheus for a fleet. docs/fleet.md explains the files in this folder.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # The rules and the dashboard look for this name.
  - job_name: rosmon
    file_sd_configs:
      - files: [robots.yml]
