name: Prometheus
catalogue:
  - class: load-bearing
    keys: [prometheus.io/*]
    removal: scraping stops
