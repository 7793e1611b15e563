global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: feedfit
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: ["feedfit-a:8081", "feedfit-b:8081"]
