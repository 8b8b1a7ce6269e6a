global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts and the dashboard find the workers by this job's name.
  - job_name: flowbrake
    static_configs:
      - targets: ["worker-1:9464", "worker-2:9464"]
