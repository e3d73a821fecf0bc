# Example alerts. Adjust the limits to your fleet, and run `promtool test rules leafwatch.test.yml`.
groups:
  - name: leafwatch-itself
    rules:
      - alert: LeafwatchDown
        expr: up{job="leafwatch"} == 0 or absent(up{job="leafwatch"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Leafwatch or its store does not answer, or it refuses the token.

      - alert: LeafwatchNoWorker
        expr: leafwatch_workers == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is alive, so nothing is measured and no alert is sent.

      - alert: LeafwatchQueueBacklog
        expr: leafwatch_queue_wait_seconds > 900
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A run has waited {{ $value | humanizeDuration }} for a worker.

      - alert: LeafwatchAlertsUndelivered
        expr: leafwatch_alert_delivery_wait_seconds > 1800
        labels: { severity: warning }
        annotations:
          summary: An alert has waited {{ $value | humanizeDuration }} for its channel.

      - alert: LeafwatchAlertsLost
        expr: increase(leafwatch_alert_deliveries_total{status="failed"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: Leafwatch gave up on delivering an alert.

  - name: leafwatch-servers
    rules:
      - alert: LeafwatchServerUnreachable
        expr: leafwatch_server_up == 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Leafwatch cannot connect to {{ $labels.server }}.

      # An unreachable server has an alert already.
      - alert: LeafwatchServerStale
        expr: leafwatch_server_stale == 1 unless leafwatch_server_up == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Snapshots of {{ $labels.server }} have stopped.

      - alert: LeafwatchDatabaseUnreadable
        expr: leafwatch_cluster_unreadable_databases > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Leafwatch cannot list {{ $value }} of the databases on {{ $labels.server }}.

      - alert: LeafwatchBlindSpots
        expr: leafwatch_cluster_blind_spots > 0
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: Not everything could be checked on {{ $labels.server }}.

      - alert: LeafwatchCriticalFindings
        expr: leafwatch_cluster_findings{severity="critical"} > 0
        labels: { severity: critical }
        annotations:
          summary: "Critical findings on {{ $labels.server }}: {{ $value }}."

      - alert: LeafwatchMuchToReclaim
        expr: >-
          leafwatch_cluster_reclaimable_bytes > 10 * 1024 ^ 3
          and leafwatch_cluster_reclaimable_bytes / leafwatch_cluster_index_size_bytes > 0.3
        for: 6h
        labels: { severity: info }
        annotations:
          summary: Rebuilds on {{ $labels.server }} would reclaim {{ $value | humanize1024 }}B.

      - alert: LeafwatchOperationFailed
        expr: increase(leafwatch_operations_total{status="failed"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: A {{ $labels.kind }} operation failed.

      - alert: LeafwatchCleanupPending
        expr: leafwatch_server_pending_cleanups > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: An interrupted operation may have left an invalid index on {{ $labels.server }}.
