# promtool test rules alerts.test.yaml
#
# Each alert is silent before its time and fires after it, beside look-alikes that must stay silent. Samples are a minute apart.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: Quorum is lost, by the word of the operator or of the members
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Available", status="False", reason="QuorumLost"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="empty", condition="Available", status="False", reason="AllDataLost"}', values: 1+0x90}
      - {series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="alone", member="alone-0"}', values: 0+0x90}
      - {series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="minority", member="minority-0"}', values: 0+0x90}
      - {series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="minority", member="minority-1"}', values: 1+0x90}
      - {series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="election", member="election-0"}', values: 1 1 0 1+0x90}
      - {series: 'etcd_server_has_leader{namespace="shop", etcd_cluster="new", member="new-0"}', values: 0+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="new", condition="Available", status="False", reason="Forming"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="parked", condition="Available", status="False", reason="Parked"}', values: 1+0x90}
      - {series: 'etcd_server_has_leader{job="kube-etcd"}', values: 0+0x90}
    alert_rule_test:
      - {alertname: EtcdQuorumLost, eval_time: 0m, exp_alerts: []}
      - alertname: EtcdQuorumLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: alone}
            exp_annotations:
              summary: An etcd cluster has no quorum.
              description: shop/alone takes no writes, and serves no linearizable read.
              runbook_url: docs/operations.md#quorumlost
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: demo}
            exp_annotations:
              summary: An etcd cluster has no quorum.
              description: shop/demo takes no writes, and serves no linearizable read.
              runbook_url: docs/operations.md#quorumlost
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: empty}
            exp_annotations:
              summary: An etcd cluster has no quorum.
              description: shop/empty takes no writes, and serves no linearizable read.
              runbook_url: docs/operations.md#quorumlost

  - name: No voter is to spare, in a cluster that should have one
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_fault_tolerance{namespace="shop", etcd_cluster="demo"}', values: 0+0x90}
      - {series: 'etcd_operator_cluster_desired_voters{namespace="shop", etcd_cluster="demo"}', values: 3+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Available", status="True", reason="QuorumAvailable"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_fault_tolerance{namespace="shop", etcd_cluster="healed"}', values: 0+0x6 1+0x90}
      - {series: 'etcd_operator_cluster_desired_voters{namespace="shop", etcd_cluster="healed"}', values: 3+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="healed", condition="Available", status="True", reason="QuorumAvailable"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_fault_tolerance{namespace="shop", etcd_cluster="single"}', values: 0+0x90}
      - {series: 'etcd_operator_cluster_desired_voters{namespace="shop", etcd_cluster="single"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="single", condition="Available", status="True", reason="QuorumAvailable"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_fault_tolerance{namespace="shop", etcd_cluster="down"}', values: 0+0x90}
      - {series: 'etcd_operator_cluster_desired_voters{namespace="shop", etcd_cluster="down"}', values: 3+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="down", condition="Available", status="False", reason="QuorumLost"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdNoFaultTolerance, eval_time: 9m, exp_alerts: []}
      - alertname: EtcdNoFaultTolerance
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo}
            exp_annotations:
              summary: An etcd cluster is one failure from losing quorum.
              description: shop/demo has no healthy voter to spare.
              runbook_url: docs/operations.md#memberdown

  - name: A fault lasts, while its reason and the leading replica change
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Degraded", status="True", reason="Unresponsive", pod="a"}', values: 1+0x7 stale}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Degraded", status="True", reason="CrashLoop", pod="b"}', values: _x8 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="down", condition="Degraded", status="True", reason="QuorumLost"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="well", condition="Degraded", status="False", reason="Healthy"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdClusterDegraded, eval_time: 14m, exp_alerts: []}
      - alertname: EtcdClusterDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo}
            exp_annotations:
              summary: An etcd cluster has a fault that has not healed.
              description: shop/demo is Degraded with CrashLoop.
              runbook_url: docs/operations.md#memberdown

  - name: A change does not end, and nobody holds it back
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Ready", status="False", reason="Rolling"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="demo", condition="Progressing", status="True", reason="Rolling"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="held", condition="Ready", status="False", reason="OutsideMaintenanceWindow"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="held", condition="Progressing", status="False", reason="OutsideMaintenanceWindow"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="faulty", condition="Ready", status="False", reason="BadFlag"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="faulty", condition="Degraded", status="True", reason="BadFlag"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="parked", condition="Ready", status="True", reason="Parked"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdClusterStalled, eval_time: 59m, exp_alerts: []}
      - alertname: EtcdClusterStalled
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo}
            exp_annotations:
              summary: A change to an etcd cluster does not end.
              description: shop/demo is not Ready with Rolling.
              runbook_url: docs/operations.md#memberdown

  - name: The third heal in an hour, counted across a change of the leading replica
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_heals_total{namespace="shop", etcd_cluster="demo", pod="a"}', values: 0+0x9 1+0x9 2+0x9 stale}
      - {series: 'etcd_operator_cluster_heals_total{namespace="shop", etcd_cluster="demo", pod="b"}', values: _x30 0+0x9 1+0x90}
      - {series: 'etcd_operator_cluster_heals_total{namespace="shop", etcd_cluster="twice"}', values: 0+0x9 1+0x9 2+0x110}
    alert_rule_test:
      - {alertname: EtcdHealingOften, eval_time: 39m, exp_alerts: []}
      - alertname: EtcdHealingOften
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo}
            exp_annotations:
              summary: The members of an etcd cluster keep failing.
              description: shop/demo was healed 3 times in the last hour.
              runbook_url: docs/operations.md#healingstopped
      - {alertname: EtcdHealingOften, eval_time: 75m, exp_alerts: []}

  - name: Space runs low, and runs out
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="low", condition="WithinQuota", status="False", reason="QuotaNearlyFull"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="full", condition="WithinQuota", status="False", reason="QuotaTooSmall"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="relieved", condition="WithinQuota", status="False", reason="NoSpaceAlarm"}', values: 1 1 stale}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="unseen", condition="WithinQuota", status="Unknown", reason="SizeUnknown"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdQuotaNearlyFull, eval_time: 9m, exp_alerts: []}
      - alertname: EtcdQuotaNearlyFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: low}
            exp_annotations:
              summary: An etcd database nears its quota.
              description: A database of shop/low takes 80% or more of the quota, at which etcd refuses writes.
              runbook_url: docs/operations.md#quotanearlyfull
      - {alertname: EtcdNoSpace, eval_time: 1m, exp_alerts: []}
      - alertname: EtcdNoSpace
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: full}
            exp_annotations:
              summary: An etcd cluster is out of space.
              description: shop/full has raised NOSPACE, and takes only reads and deletes.
              runbook_url: docs/operations.md#nospacealarm

  - name: Corrupt and disputed data have alerts of their own
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="corrupt", condition="Degraded", status="True", reason="CorruptAlarm"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="split", condition="Degraded", status="True", reason="NoHashMajority"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdDataCorrupt, eval_time: 1m, exp_alerts: []}
      - alertname: EtcdDataCorrupt
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: corrupt}
            exp_annotations:
              summary: An etcd cluster has found corrupt data.
              description: shop/corrupt has raised CORRUPT, and takes no writes.
              runbook_url: docs/operations.md#corruptalarm
      - {alertname: EtcdDataDisputed, eval_time: 0m, exp_alerts: []}
      - alertname: EtcdDataDisputed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: split}
            exp_annotations:
              summary: The voters of an etcd cluster hold different data.
              description: No majority of shop/split agrees, so the operator cannot tell which member is wrong.
              runbook_url: docs/operations.md#nohashmajority
      - {alertname: EtcdClusterDegraded, eval_time: 30m, exp_alerts: []}

  - name: One disk is slow
    interval: 1m
    input_series:
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-0", le="0.256"}', values: 0+0x30}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-0", le="1.024"}', values: 0+100x30}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-0", le="+Inf"}', values: 0+100x30}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-1", le="0.256"}', values: 0+100x30}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-1", le="1.024"}', values: 0+100x30}
      - {series: 'etcd_disk_wal_fsync_duration_seconds_bucket{namespace="shop", etcd_cluster="demo", member="demo-1", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: EtcdSlowDisk, eval_time: 10m, exp_alerts: []}
      - alertname: EtcdSlowDisk
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo, member: demo-0}
            exp_annotations:
              summary: The disk of an etcd member is slow.
              description: One in a hundred syncs of the log of shop/demo-0 takes 1.016s or more.
              runbook_url: docs/operations.md#slow

  - name: A certificate is late for its own life, be that a day, 90 days or ten years
    interval: 1m
    input_series:
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="late", certificate="server"}', values: 1728300+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="late", certificate="server"}', values: -863700+0x30}
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="just-due", certificate="server"}', values: 2505900+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="just-due", certificate="server"}', values: -86100+0x30}
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="daily", certificate="server"}', values: 25500+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="daily", certificate="server"}', values: -3300+0x30}
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="decade", certificate="server"}', values: 34560300+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="decade", certificate="server"}', values: -70559700+0x30}
    alert_rule_test:
      - {alertname: EtcdCertificateExpiring, eval_time: 4m, exp_alerts: []}
      - alertname: EtcdCertificateExpiring
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: late, certificate: server}
            exp_annotations:
              summary: A certificate of an etcd cluster has not been renewed.
              description: The server certificate of shop/late expires in 20d 0h 0m 0s.
              runbook_url: docs/operations.md#certificateexpiring

  - name: A certificate is at its end, or past it
    interval: 1m
    input_series:
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="ending", certificate="server"}', values: 172860+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="ending", certificate="server"}', values: -2419140+0x30}
      - {series: 'etcd_operator_certificate_expiration_timestamp_seconds{namespace="shop", etcd_cluster="ended", certificate="server"}', values: -86100+0x30}
      - {series: 'etcd_operator_certificate_renewal_timestamp_seconds{namespace="shop", etcd_cluster="ended", certificate="server"}', values: -2678100+0x30}
    alert_rule_test:
      - {alertname: EtcdCertificateExpiring, eval_time: 0m, exp_alerts: []}
      - alertname: EtcdCertificateExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: ending, certificate: server}
            exp_annotations:
              summary: A certificate of an etcd cluster is at its end.
              description: The server certificate of shop/ending expires in 2d 0h 0m 0s.
              runbook_url: docs/operations.md#certificateexpiring
          - exp_labels: {severity: critical, namespace: shop, etcd_cluster: ended, certificate: server}
            exp_annotations:
              summary: A certificate of an etcd cluster is at its end.
              description: The server certificate of shop/ended has expired.
              runbook_url: docs/operations.md#certificateexpiring

  - name: A snapshot is overdue
    interval: 1m
    input_series:
      - {series: 'etcd_operator_schedule_due_timestamp_seconds{namespace="shop", etcd_cluster="demo", schedule="nightly"}', values: 0+0x90}
      - {series: 'etcd_operator_schedule_due_timestamp_seconds{namespace="shop", etcd_cluster="demo", schedule="hourly"}', values: 0+0x4 3600+0x59 7200+0x30}
      - {series: 'etcd_operator_schedule_due_timestamp_seconds{namespace="shop", etcd_cluster="demo", schedule="resumed"}', values: _x70 0+0x4 86400+0x30}
    alert_rule_test:
      - {alertname: EtcdBackupOverdue, eval_time: 75m, exp_alerts: []}
      - alertname: EtcdBackupOverdue
        eval_time: 76m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo, schedule: nightly}
            exp_annotations:
              summary: A snapshot of an etcd cluster is overdue.
              description: The schedule nightly has stored no snapshot of shop/demo since one fell due, 1h 16m 0s ago.
              runbook_url: docs/operations.md#backupoverdue

  - name: Snapshots fail
    interval: 1m
    input_series:
      - {series: 'etcd_operator_schedule_condition{namespace="shop", etcd_cluster="demo", schedule="nightly", condition="Ready", status="False", reason="StorageFull"}', values: 1+0x30}
      - {series: 'etcd_operator_schedule_condition{namespace="shop", etcd_cluster="demo", schedule="off", condition="Ready", status="False", reason="Suspended"}', values: 1+0x30}
      - {series: 'etcd_operator_schedule_condition{namespace="shop", etcd_cluster="demo", schedule="hourly", condition="Ready", status="True", reason="Scheduled"}', values: 1+0x30}
    alert_rule_test:
      - {alertname: EtcdBackupFailing, eval_time: 14m, exp_alerts: []}
      - alertname: EtcdBackupFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, etcd_cluster: demo, schedule: nightly}
            exp_annotations:
              summary: The snapshots of an etcd cluster fail.
              description: The schedule nightly of shop/demo is not Ready with StorageFull.
              runbook_url: docs/operations.md#backupoverdue

  - name: Of three operators, one hands over, one has no leader, and one is gone
    interval: 1m
    input_series:
      - {series: 'etcd_operator_leader{namespace="ops", job="well", pod="a"}', values: 1+0x4 stale}
      - {series: 'etcd_operator_leader{namespace="ops", job="well", pod="b"}', values: 0+0x5 1+0x30}
      - {series: 'etcd_operator_leader{namespace="ops", job="stuck", pod="c"}', values: 1 0+0x30}
      - {series: 'etcd_operator_leader{namespace="ops", job="gone", pod="d"}', values: 1 stale}
    alert_rule_test:
      - {alertname: EtcdOperatorDown, eval_time: 5m, exp_alerts: []}
      - alertname: EtcdOperatorDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: gone}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of gone leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown
          - exp_labels: {severity: critical, namespace: ops, job: stuck}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of stuck leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown

  - name: Operators share a namespace and a job, and one with a Pod that does not answer is never forgotten
    interval: 1m
    input_series:
      - {series: 'etcd_operator_leader{namespace="ops", job="all", etcd_operator="well", pod="a"}', values: 1+0x480}
      - {series: 'up{namespace="ops", job="all", etcd_operator="well", pod="a"}', values: 1+0x480}
      - {series: 'up{namespace="ops", job="all", etcd_operator="well", pod="b"}', values: 0+0x480}
      - {series: 'etcd_operator_leader{namespace="ops", job="all", etcd_operator="crashing", pod="c"}', values: 1 stale}
      - {series: 'up{namespace="ops", job="all", etcd_operator="crashing", pod="c"}', values: 1 0+0x480}
      - {series: 'up{namespace="ops", job="all", etcd_operator="unborn", pod="d"}', values: _ 0+0x480}
      - {series: 'etcd_operator_leader{namespace="ops", job="all", etcd_operator="gone", pod="e"}', values: 1 stale}
      - {series: 'up{namespace="ops", job="all", etcd_operator="gone", pod="e"}', values: 1 stale}
      - {series: 'up{namespace="ops", job="stranger", pod="f"}', values: 0+0x480}
    alert_rule_test:
      - {alertname: EtcdOperatorDown, eval_time: 5m, exp_alerts: []}
      - alertname: EtcdOperatorDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: all, etcd_operator: crashing}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of crashing leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown
          - exp_labels: {severity: critical, namespace: ops, job: all, etcd_operator: gone}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of gone leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown
          - exp_labels: {severity: critical, namespace: ops, job: all, etcd_operator: unborn}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of unborn leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown
      - alertname: EtcdOperatorDown
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: critical, namespace: ops, job: all, etcd_operator: crashing}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of crashing leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown
          - exp_labels: {severity: critical, namespace: ops, job: all, etcd_operator: unborn}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of unborn leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown

  - name: No operator has ever been scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - {alertname: EtcdOperatorDown, eval_time: 4m, exp_alerts: []}
      - alertname: EtcdOperatorDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No etcd operator is at work.
              description: No replica of any etcd operator leads, so nothing is healed, renewed or backed up.
              runbook_url: docs/operations.md#operatordown

  - name: Reconciles keep failing, which lost races and a burst are not
    interval: 1m
    input_series:
      - {series: 'etcd_operator_reconciles_total{namespace="ops", job="all", etcd_operator="main", controller="member", result="error"}', values: 0+60x30}
      - {series: 'etcd_operator_reconciles_total{namespace="ops", job="all", etcd_operator="main", controller="cluster", result="stale"}', values: 0+600x30}
      - {series: 'etcd_operator_reconciles_total{namespace="ops", job="all", etcd_operator="main", controller="cluster", result="error"}', values: 0 200+0x30}
    alert_rule_test:
      - {alertname: EtcdOperatorErrors, eval_time: 15m, exp_alerts: []}
      - alertname: EtcdOperatorErrors
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: all, etcd_operator: main, controller: member}
            exp_annotations:
              summary: The etcd operator's reconciles keep failing.
              description: The member reconciler of main keeps failing. Its log says for which cluster, and why.
              runbook_url: docs/operations.md#operatordown

  - name: The stop is one alert, however many clusters it holds
    interval: 1m
    input_series:
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="a", condition="Progressing", status="False", reason="DisruptionsStopped", job="all", etcd_operator="main"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="b", condition="Progressing", status="False", reason="DisruptionsStopped", job="all", etcd_operator="main"}', values: 1+0x90}
      - {series: 'etcd_operator_cluster_condition{namespace="shop", etcd_cluster="c", condition="Progressing", status="False", reason="Healthy", job="all", etcd_operator="other"}', values: 1+0x90}
    alert_rule_test:
      - {alertname: EtcdDisruptionsStopped, eval_time: 29m, exp_alerts: []}
      - alertname: EtcdDisruptionsStopped
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: all, etcd_operator: main}
            exp_annotations:
              summary: The etcd operator's stop is still on.
              description: "main neither heals nor rolls. Clusters held: 2."
              runbook_url: docs/operations.md#disruptionsstopped
