# Cases for `promtool test rules`. Its clock starts at 0, and the gauges hold times in seconds on that clock.
rule_files:
  - ../deploy/chart/files/alerts.yaml

tests:
  - name: a pause alerts once for two replicas, outlasts the loss of one, and clears when it ends
    interval: 1m
    input_series:
      - series: ferry_pause_start_timestamp_seconds{instance="a", kind="move", management_cluster="old"}
        values: 60+0x20 stale
      - series: ferry_pause_start_timestamp_seconds{instance="b", kind="move", management_cluster="old"}
        values: 60+0x30 stale
    alert_rule_test:
      - { eval_time: 16m, alertname: FerryClusterPausedTooLong }
      - eval_time: 19m
        alertname: FerryClusterPausedTooLong
        exp_alerts:
          - exp_labels: &paused { severity: critical, kind: move, management_cluster: old }
            exp_annotations:
              summary: A move has kept Clusters of old paused for 18m 0s.
              description: &unpause Nothing repairs or scales a paused Cluster. Find the operation with `ferry operations list`, then resume or cancel it.
      - eval_time: 22m
        alertname: FerryClusterPausedTooLong
        exp_alerts:
          - exp_labels: *paused
            exp_annotations: { summary: A move has kept Clusters of old paused for 21m 0s., description: *unpause }
      - { eval_time: 32m, alertname: FerryClusterPausedTooLong }

  - name: one short pause after another, as in a move in waves, does not alert
    interval: 1m
    input_series:
      - series: ferry_pause_start_timestamp_seconds{kind="move", management_cluster="old"}
        values: 0+60x60
    alert_rule_test:
      - { eval_time: 1h, alertname: FerryClusterPausedTooLong }

  - name: a stopped operation is stuck after minutes, and a held or a queued one never
    interval: 1m
    input_series:
      - series: ferry_operation_advance_timestamp_seconds{kind="move", state="stopped", phase="delete"}
        values: 0+0x10 stale
      - series: ferry_operation_advance_timestamp_seconds{kind="move", state="held", phase="resume"}
        values: 0+0x300
      - series: ferry_operation_advance_timestamp_seconds{kind="update", state="queued", phase="queued"}
        values: 0+0x300
    alert_rule_test:
      - { eval_time: 4m, alertname: FerryOperationStuck }
      - eval_time: 6m
        alertname: FerryOperationStuck
        exp_alerts:
          - exp_labels: { severity: warning, kind: move, state: stopped }
            exp_annotations:
              summary: A stopped move has come no further for 6m 0s.
              description: &look The operation's last event or its failure says what it waits for. A stopped one goes on only when it is resumed.
      - { eval_time: 5h, alertname: FerryOperationStuck }

  - name: a running backup is stuck after half an hour, a provision after four hours, and a move that advances never
    interval: 1m
    input_series:
      - series: ferry_operation_advance_timestamp_seconds{kind="backup", state="running", phase="settle"}
        values: 0+0x60 stale
      - series: ferry_operation_advance_timestamp_seconds{kind="provision", state="running", phase="abandon"}
        values: 0+0x300
      - series: ferry_operation_advance_timestamp_seconds{kind="move", state="running", phase="copy"}
        values: 0+60x300
    alert_rule_test:
      - { eval_time: 34m, alertname: FerryOperationStuck }
      - eval_time: 40m
        alertname: FerryOperationStuck
        exp_alerts:
          - exp_labels: { severity: warning, kind: backup, state: running }
            exp_annotations: { summary: A running backup has come no further for 40m 0s., description: *look }
      - { eval_time: 4h, alertname: FerryOperationStuck }
      - eval_time: 4h10m
        alertname: FerryOperationStuck
        exp_alerts:
          - exp_labels: { severity: warning, kind: provision, state: running }
            exp_annotations: { summary: A running provision has come no further for 4h 10m 0s., description: *look }

  - name: the latest backup that any replica knows of counts, for each cluster
    interval: 1m
    input_series:
      - series: ferry_last_backup_timestamp_seconds{instance="a", management_cluster="fresh"}
        values: 60+0x1620
      - series: ferry_last_backup_timestamp_seconds{instance="b", management_cluster="fresh"}
        values: 60+0x1440 86400+0x179
      - series: ferry_last_backup_timestamp_seconds{instance="a", management_cluster="stale"}
        values: 60+0x1620
    alert_rule_test:
      - { eval_time: 26h, alertname: FerryNoRecentBackup }
      - eval_time: 27h
        alertname: FerryNoRecentBackup
        exp_alerts:
          - exp_labels: { severity: warning, management_cluster: stale }
            exp_annotations:
              summary: No good backup of stale was made in the last 26 hours.
              description: &check "`ferry operations list` shows the backups that failed. If it shows none, check what should start them."

  - name: no backup on record at all alerts too
    alert_rule_test:
      - { eval_time: 10m, alertname: FerryNoRecentBackup }
      - eval_time: 20m
        alertname: FerryNoRecentBackup
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: No good backup of any cluster was made in the last 26 hours., description: *check }

  - name: snapshots that are renewed every five minutes do not alert, whatever the replica that had them before says
    interval: 1m
    input_series:
      - series: ferry:snapshots_expected{namespace="ferry", management_cluster="east", prefix="s3://b/east"}
        values: 1+0x60
      - series: ferry_last_snapshot_timestamp_seconds{instance="a", management_cluster="east", prefix="s3://b/east"}
        values: 60+0x60
      - series: ferry_last_snapshot_timestamp_seconds{instance="b", management_cluster="east", prefix="s3://b/east"}
        values: _x5 300+0x4 600+0x4 900+0x4 1200+0x4 1500+0x4 1800+0x4
    alert_rule_test:
      - { eval_time: 20m, alertname: FerryNoRecentSnapshot }
      - { eval_time: 34m, alertname: FerryNoRecentSnapshot }

  - name: a stale prefix alerts beside a fresh one, and goes on alerting when a restart takes its series
    interval: 1m
    input_series:
      - series: ferry:snapshots_expected{namespace="ferry", management_cluster="east", prefix="s3://b/east"}
        values: 1+0x60
      - series: ferry_last_snapshot_timestamp_seconds{namespace="ferry", management_cluster="east", prefix="s3://b/east"}
        values: 60+0x20 stale _x18 2400+60x20
      - series: ferry_last_snapshot_timestamp_seconds{namespace="ferry", management_cluster="east", prefix="s3://b/other"}
        values: 0+60x60
    alert_rule_test:
      - { eval_time: 16m, alertname: FerryNoRecentSnapshot }
      - eval_time: 17m
        alertname: FerryNoRecentSnapshot
        exp_alerts: &stale
          - exp_labels: { severity: critical, namespace: ferry, management_cluster: east, prefix: s3://b/east }
            exp_annotations:
              summary: No snapshot of east under s3://b/east is known to be current.
              description: A recovery would lose the changes since the last one. The log of `ferry backup --follow` says why; check that it runs.
      - { eval_time: 22m, alertname: FerryNoRecentSnapshot, exp_alerts: *stale }
      - { eval_time: 41m, alertname: FerryNoRecentSnapshot }

  - name: an expected prefix that never had a series alerts
    interval: 1m
    input_series:
      - series: ferry:snapshots_expected{namespace="ferry", management_cluster="east", prefix="s3://b/east"}
        values: 1+0x60
    alert_rule_test:
      - { eval_time: 20m, alertname: FerryNoRecentSnapshot, exp_alerts: *stale }

  - name: without snapshots there is no alert about them
    alert_rule_test:
      - { eval_time: 1h, alertname: FerryNoRecentSnapshot }
