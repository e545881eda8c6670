# Example alerts. Every replica reports the same gauges from the records, so each rule takes one value for all of them.
groups:
  - name: ferry
    rules:
      - alert: FerryClusterPausedTooLong
        expr: time() - min by (namespace, management_cluster, kind) (ferry_pause_start_timestamp_seconds) > 15 * 60
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A {{ $labels.kind }} has kept Clusters of {{ $labels.management_cluster }} paused for {{ $value | humanizeDuration }}.
          description: Nothing repairs or scales a paused Cluster. Find the operation with `ferry operations list`, then resume or cancel it.

      # A held operation waits on purpose, and the alert above covers it. A runtime's operation fails by itself at its
      # timeout, which is 3 hours at most by default.
      - alert: FerryOperationStuck
        expr: |
          time() - min by (namespace, kind, state) (
              ferry_operation_advance_timestamp_seconds{state="stopped"}
            or
              ferry_operation_advance_timestamp_seconds{state="running", kind=~"move|backup|restore|providers"} < time() - 30 * 60
            or
              ferry_operation_advance_timestamp_seconds{state="running"} < time() - 4 * 3600
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A {{ $labels.state }} {{ $labels.kind }} has come no further for {{ $value | humanizeDuration }}.
          description: The operation's last event or its failure says what it waits for. A stopped one goes on only when it is resumed.

      # For a daily backup. The second half fires when no backup of any cluster is on record.
      - alert: FerryNoRecentBackup
        expr: |
          time() - max by (namespace, management_cluster) (ferry_last_backup_timestamp_seconds) > 26 * 3600
          or absent(ferry_last_backup_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No good backup of {{ or $labels.management_cluster "any cluster" }} was made in the last 26 hours.
          description: "`ferry operations list` shows the backups that failed. If it shows none, check what should start them."

      # A mover forgets its series when it restarts, so a prefix that is expected and has none counts as never saved.
      # The chart records ferry:snapshots_expected for each entry of backups.snapshots. Without the chart, record a 1.
      - alert: FerryNoRecentSnapshot
        expr: |
          time() - (
              max by (namespace, management_cluster, prefix) (ferry_last_snapshot_timestamp_seconds)
            or on (management_cluster, prefix)
              0 * max by (namespace, management_cluster, prefix) (ferry:snapshots_expected)
          ) > 10 * 60
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No snapshot of {{ $labels.management_cluster }} under {{ $labels.prefix }} is known to be current.
          description: A recovery would lose the changes since the last one. The log of `ferry backup --follow` says why; check that it runs.
