# For `promtool test rules`. Beside each series that must fire stands one that must not.
rule_files:
  - leafwatch.rules.yml
evaluation_interval: 1m

tests:
  - name: Leafwatch is not scraped at all
    interval: 1m
    input_series:
      - { series: 'up{job="node"}', values: 1x10 }
    alert_rule_test:
      - alertname: LeafwatchDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: leafwatch }
            exp_annotations: { summary: "Leafwatch or its store does not answer, or it refuses the token." }

  - name: Leafwatch itself
    interval: 1m
    input_series:
      - { series: 'up{job="leafwatch", instance="a"}', values: 1 0x60 }
      - { series: 'up{job="leafwatch", instance="restarted"}', values: 1 1 1 1 0 0 0 1x60 }
      - { series: 'leafwatch_workers{instance="a"}', values: 1 0x60 }
      - { series: 'leafwatch_workers{instance="b"}', values: 1x60 }
      - { series: 'leafwatch_queue_wait_seconds{instance="a"}', values: 0+60x60 }
      - { series: 'leafwatch_queue_wait_seconds{instance="b"}', values: 0x28 3000 3000 0x30 }
      - { series: 'leafwatch_alert_delivery_wait_seconds{instance="a"}', values: 0+60x60 }
      - { series: 'leafwatch_alert_delivery_wait_seconds{instance="b"}', values: 60x60 }
      - { series: 'leafwatch_alert_deliveries_total{instance="a", status="failed"}', values: 0x10 1x50 }
      - { series: 'leafwatch_alert_deliveries_total{instance="b", status="failed"}', values: 7x60 }
      - { series: 'leafwatch_alert_deliveries_total{instance="b", status="delivered"}', values: 0+1x60 }
    alert_rule_test:
      - alertname: LeafwatchDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: leafwatch, instance: a }
            exp_annotations: { summary: "Leafwatch or its store does not answer, or it refuses the token." }
      - alertname: LeafwatchNoWorker
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "No worker is alive, so nothing is measured and no alert is sent." }
      - alertname: LeafwatchQueueBacklog
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: A run has waited 30m 0s for a worker. }
      - alertname: LeafwatchAlertsUndelivered
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: An alert has waited 40m 0s for its channel. }
      - alertname: LeafwatchAlertsLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, status: failed }
            exp_annotations: { summary: Leafwatch gave up on delivering an alert. }

  - name: Servers and operations
    interval: 1m
    input_series:
      - { series: 'leafwatch_server_up{server="down"}', values: 0x60 }
      - { series: 'leafwatch_server_up{server="stale"}', values: 1x60 }
      - { series: 'leafwatch_server_stale{server="down"}', values: 1x60 }
      - { series: 'leafwatch_server_stale{server="stale"}', values: 1x60 }
      - { series: 'leafwatch_server_stale{server="never contacted"}', values: 1x60 }
      - { series: 'leafwatch_server_stale{server="well"}', values: 0x60 }
      - { series: 'leafwatch_server_pending_cleanups{server="down"}', values: 1x60 }
      - { series: 'leafwatch_server_pending_cleanups{server="well"}', values: 0x35 1x10 0x15 }
      - { series: 'leafwatch_operations_total{kind="rebuild", status="failed"}', values: 0x10 1x50 }
      - { series: 'leafwatch_operations_total{kind="rebuild", status="stopped"}', values: 0x10 1x50 }
    alert_rule_test:
      - alertname: LeafwatchServerUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, server: down }
            exp_annotations: { summary: Leafwatch cannot connect to down. }
      - alertname: LeafwatchServerStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, server: stale }
            exp_annotations: { summary: Snapshots of stale have stopped. }
          - exp_labels: { severity: warning, server: never contacted }
            exp_annotations: { summary: Snapshots of never contacted have stopped. }
      - alertname: LeafwatchCleanupPending
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, server: down }
            exp_annotations: { summary: An interrupted operation may have left an invalid index on down. }
      - alertname: LeafwatchOperationFailed
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, kind: rebuild, status: failed }
            exp_annotations: { summary: A rebuild operation failed. }

  - name: Clusters
    interval: 5m
    input_series:
      - { series: 'leafwatch_cluster_unreadable_databases{server="orders"}', values: 2x80 }
      - { series: 'leafwatch_cluster_unreadable_databases{server="well"}', values: 0x80 }
      - { series: 'leafwatch_cluster_blind_spots{server="orders"}', values: 2x80 }
      - { series: 'leafwatch_cluster_blind_spots{server="well"}', values: 0x80 }
      - { series: 'leafwatch_cluster_findings{server="orders", severity="critical"}', values: 3x80 }
      - { series: 'leafwatch_cluster_findings{server="well", severity="critical"}', values: 0x80 }
      - { series: 'leafwatch_cluster_findings{server="well", severity="warning"}', values: 9x80 }
      - { series: 'leafwatch_cluster_reclaimable_bytes{server="orders"}', values: 21474836480x80 }
      - { series: 'leafwatch_cluster_index_size_bytes{server="orders"}', values: 42949672960x80 }
      - { series: 'leafwatch_cluster_reclaimable_bytes{server="huge"}', values: 21474836480x80 }
      - { series: 'leafwatch_cluster_index_size_bytes{server="huge"}', values: 1099511627776x80 }
      - { series: 'leafwatch_cluster_reclaimable_bytes{server="tiny"}', values: 900x80 }
      - { series: 'leafwatch_cluster_index_size_bytes{server="tiny"}', values: 1000x80 }
    alert_rule_test:
      - alertname: LeafwatchDatabaseUnreadable
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, server: orders }
            exp_annotations: { summary: Leafwatch cannot list 2 of the databases on orders. }
      - alertname: LeafwatchBlindSpots
        eval_time: 365m
        exp_alerts:
          - exp_labels: { severity: warning, server: orders }
            exp_annotations: { summary: Not everything could be checked on orders. }
      - alertname: LeafwatchCriticalFindings
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, server: orders }
            exp_annotations: { summary: "Critical findings on orders: 3." }
      - alertname: LeafwatchMuchToReclaim
        eval_time: 365m
        exp_alerts:
          - exp_labels: { severity: info, server: orders }
            exp_annotations: { summary: Rebuilds on orders would reclaim 20GiB. }
