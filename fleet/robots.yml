# One entry for each robot. Prometheus notices when this file changes.
- targets: ["192.0.2.11:9311"]
  labels: { instance: robot-11 }
- targets: ["192.0.2.12:9311"]
  labels: { instance: robot-12 }
