# Two replicas on Valkey, watched by Prometheus and Pyroscope. Every port is published on loopback only.
#   FEEDFIT_API_KEY=… FEEDFIT_ADMIN_KEY=… FEEDFIT_METRICS_KEY=… VALKEY_PASSWORD=… docker compose up --build
name: feedfit

x-replica: &replica
  build: ../..
  restart: unless-stopped
  stop_grace_period: 30s
  mem_limit: 1g
  depends_on: [valkey]
  environment:
    FEEDFIT_API_KEY: ${FEEDFIT_API_KEY:?set it to a secret}
    FEEDFIT_ADMIN_KEY: ${FEEDFIT_ADMIN_KEY:?set it to a secret}
    FEEDFIT_METRICS_KEY: ${FEEDFIT_METRICS_KEY:?set it to another secret}
    FEEDFIT_ADMIN_LISTEN: ":8081"
    FEEDFIT_VALKEY: valkey://valkey:6379
    FEEDFIT_VALKEY_PASSWORD: ${VALKEY_PASSWORD:?set it to a secret}
    FEEDFIT_PYROSCOPE: http://pyroscope:4040
    FEEDFIT_MAX_MEMORY: 900MiB

services:
  feedfit-a:
    <<: *replica
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]

  feedfit-b:
    <<: *replica
    ports: ["127.0.0.1:8082:8080", "127.0.0.1:8083:8081"]

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command:
      [valkey-server, --requirepass, "${VALKEY_PASSWORD}", --appendonly, "yes", --appendfsync, always,
       --maxmemory, 2gb, --maxmemory-policy, volatile-lru]
    volumes: [valkey:/data]

  pyroscope:
    image: grafana/pyroscope
    ports: ["127.0.0.1:4040:4040"]

  prometheus:
    image: prom/prometheus
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics_key]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro

secrets:
  metrics_key:
    environment: FEEDFIT_METRICS_KEY

volumes:
  valkey:
