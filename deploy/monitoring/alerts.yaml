# Tested by: promtool test rules alerts.test.yaml
#
# An alert has neither the operator's Pod nor a reason among its labels, so that it stays the same alert when those change.
groups:
  - name: etcd-operator.clusters
    rules:
      # The members' own word counts too, since the operator may be down.
      - alert: EtcdQuorumLost
        expr: |
          group by (namespace, etcd_cluster) (etcd_operator_cluster_condition{condition="Available", reason=~"QuorumLost|AllDataLost"})
          or (
            max by (namespace, etcd_cluster) (etcd_server_has_leader{etcd_cluster!=""}) == 0
            unless on (namespace, etcd_cluster) etcd_operator_cluster_condition{condition="Available", reason=~"Forming|Restoring|Parked"}
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: An etcd cluster has no quorum.
          description: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} takes no writes, and serves no linearizable read."
          runbook_url: docs/operations.md#quorumlost

      # By default a lost node's member is replaced after 5 minutes.
      - alert: EtcdNoFaultTolerance
        expr: |
          max by (namespace, etcd_cluster) (etcd_operator_cluster_fault_tolerance) == 0
          and on (namespace, etcd_cluster) etcd_operator_cluster_desired_voters >= 3
          and on (namespace, etcd_cluster) etcd_operator_cluster_condition{condition="Available", status="True"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An etcd cluster is one failure from losing quorum.
          description: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} has no healthy voter to spare."
          runbook_url: docs/operations.md#memberdown

      # The reasons that are left out have alerts of their own.
      - alert: EtcdClusterDegraded
        expr: |
          group by (namespace, etcd_cluster) (
            etcd_operator_cluster_condition{
              condition="Degraded", status="True",
              reason!~"QuorumLost|AllDataLost|NoSpaceAlarm|QuotaTooSmall|CorruptAlarm|NoHashMajority"
            }
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An etcd cluster has a fault that has not healed.
          description: >-
            {{ $labels.namespace }}/{{ $labels.etcd_cluster }} is Degraded
            {{- range printf "group by (reason) (etcd_operator_cluster_condition{condition='Degraded', namespace='%s', etcd_cluster='%s'})" $labels.namespace $labels.etcd_cluster | query }}
            with {{ .Labels.reason }}{{ end }}.
          runbook_url: docs/operations.md#memberdown

      # A change that someone holds back on purpose has not stalled.
      - alert: EtcdClusterStalled
        expr: |
          group by (namespace, etcd_cluster) (etcd_operator_cluster_condition{condition="Ready", status="False"})
          unless on (namespace, etcd_cluster) etcd_operator_cluster_condition{condition="Degraded", status="True"}
          unless on (namespace, etcd_cluster) etcd_operator_cluster_condition{
            condition="Progressing",
            reason=~"Suspended|OutsideMaintenanceWindow|AwaitingRollSlot|DisruptionsStopped|BrakesUnreadable"
          }
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A change to an etcd cluster does not end.
          description: >-
            {{ $labels.namespace }}/{{ $labels.etcd_cluster }} is not Ready
            {{- range printf "group by (reason) (etcd_operator_cluster_condition{condition='Ready', namespace='%s', etcd_cluster='%s'})" $labels.namespace $labels.etcd_cluster | query }}
            with {{ .Labels.reason }}{{ end }}.
          runbook_url: docs/operations.md#memberdown

      # increase() extrapolates, so two heals can come to a little more than 2.
      - alert: EtcdHealingOften
        expr: sum by (namespace, etcd_cluster) (increase(etcd_operator_cluster_heals_total[1h])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: The members of an etcd cluster keep failing.
          description: '{{ $labels.namespace }}/{{ $labels.etcd_cluster }} was healed {{ printf "%.0f" $value }} times in the last hour.'
          runbook_url: docs/operations.md#healingstopped

      - alert: EtcdQuotaNearlyFull
        expr: group by (namespace, etcd_cluster) (etcd_operator_cluster_condition{condition="WithinQuota", reason="QuotaNearlyFull"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An etcd database nears its quota.
          description: "A database of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} takes 80% or more of the quota, at which etcd refuses writes."
          runbook_url: docs/operations.md#quotanearlyfull

      - alert: EtcdNoSpace
        expr: |
          group by (namespace, etcd_cluster) (
            etcd_operator_cluster_condition{condition="WithinQuota", status="False", reason!="QuotaNearlyFull"}
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An etcd cluster is out of space.
          description: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} has raised NOSPACE, and takes only reads and deletes."
          runbook_url: docs/operations.md#nospacealarm

      - alert: EtcdDataCorrupt
        expr: group by (namespace, etcd_cluster) (etcd_operator_cluster_condition{condition="Degraded", reason="CorruptAlarm"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An etcd cluster has found corrupt data.
          description: "{{ $labels.namespace }}/{{ $labels.etcd_cluster }} has raised CORRUPT, and takes no writes."
          runbook_url: docs/operations.md#corruptalarm

      - alert: EtcdDataDisputed
        expr: group by (namespace, etcd_cluster) (etcd_operator_cluster_condition{condition="Degraded", reason="NoHashMajority"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The voters of an etcd cluster hold different data.
          description: "No majority of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} agrees, so the operator cannot tell which member is wrong."
          runbook_url: docs/operations.md#nohashmajority

      - alert: EtcdSlowDisk
        expr: |
          histogram_quantile(
            0.99,
            sum by (namespace, etcd_cluster, member, le) (rate(etcd_disk_wal_fsync_duration_seconds_bucket{etcd_cluster!=""}[5m]))
          ) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The disk of an etcd member is slow.
          description: "One in a hundred syncs of the log of {{ $labels.namespace }}/{{ $labels.member }} takes {{ humanizeDuration $value }} or more."
          runbook_url: docs/operations.md#slow

      # Renewal is due with a third of the life left, so 0.75 of the time from then to the end is a quarter of the life.
      - alert: EtcdCertificateExpiring
        expr: |
          min by (namespace, etcd_cluster, certificate) (
            etcd_operator_certificate_expiration_timestamp_seconds - time()
            < 0.75 * (etcd_operator_certificate_expiration_timestamp_seconds - etcd_operator_certificate_renewal_timestamp_seconds)
          ) < 30 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A certificate of an etcd cluster has not been renewed.
          description: >-
            The {{ $labels.certificate }} certificate of {{ $labels.namespace }}/{{ $labels.etcd_cluster }}
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}.
          runbook_url: docs/operations.md#certificateexpiring

      - alert: EtcdCertificateExpiring
        expr: |
          min by (namespace, etcd_cluster, certificate) (
            etcd_operator_certificate_expiration_timestamp_seconds - time()
            < 0.3 * (etcd_operator_certificate_expiration_timestamp_seconds - etcd_operator_certificate_renewal_timestamp_seconds)
          ) < 3 * 86400
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A certificate of an etcd cluster is at its end.
          description: >-
            The {{ $labels.certificate }} certificate of {{ $labels.namespace }}/{{ $labels.etcd_cluster }}
            {{ if gt $value 0.0 }}expires in {{ humanizeDuration $value }}{{ else }}has expired{{ end }}.
          runbook_url: docs/operations.md#certificateexpiring

      # A schedule that is resumed, or whose cluster wakes, is overdue until its first snapshot is stored.
      - alert: EtcdBackupOverdue
        expr: time() - max by (namespace, etcd_cluster, schedule) (etcd_operator_schedule_due_timestamp_seconds) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A snapshot of an etcd cluster is overdue.
          description: >-
            The schedule {{ $labels.schedule }} has stored no snapshot of {{ $labels.namespace }}/{{ $labels.etcd_cluster }}
            since one fell due, {{ humanizeDuration $value }} ago.
          runbook_url: docs/operations.md#backupoverdue

      - alert: EtcdBackupFailing
        expr: |
          group by (namespace, etcd_cluster, schedule) (
            etcd_operator_schedule_condition{condition="Ready", status="False", reason!~"Suspended|Parked"}
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The snapshots of an etcd cluster fail.
          description: >-
            The schedule {{ $labels.schedule }} of {{ $labels.namespace }}/{{ $labels.etcd_cluster }} is not Ready
            {{- range printf "group by (reason) (etcd_operator_schedule_condition{condition='Ready', namespace='%s', schedule='%s'})" $labels.namespace $labels.schedule | query }}
            with {{ .Labels.reason }}{{ end }}.
          runbook_url: docs/operations.md#backupoverdue

  - name: etcd-operator.operator
    rules:
      # The first part finds one operator among several: for as long as it has a Pod to scrape, and for 6 hours after it last
      # answered. The second holds for as long as none at all leads.
      - alert: EtcdOperatorDown
        expr: |
          (
            group by (namespace, job, etcd_operator) (up{etcd_operator!=""} or last_over_time(etcd_operator_leader[6h]))
            unless on (namespace, job, etcd_operator) etcd_operator_leader == 1
          )
          or on () absent(etcd_operator_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No etcd operator is at work.
          description: "No replica of {{ or $labels.etcd_operator $labels.job \"any etcd operator\" }} leads, so nothing is healed, renewed or backed up."
          runbook_url: docs/operations.md#operatordown

      # A reconcile that fails is tried again each second.
      - alert: EtcdOperatorErrors
        expr: sum by (namespace, job, etcd_operator, controller) (rate(etcd_operator_reconciles_total{result="error"}[5m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The etcd operator's reconciles keep failing.
          description: "The {{ $labels.controller }} reconciler of {{ or $labels.etcd_operator $labels.job }} keeps failing. Its log says for which cluster, and why."
          runbook_url: docs/operations.md#operatordown

      - alert: EtcdDisruptionsStopped
        expr: count by (job, etcd_operator) (etcd_operator_cluster_condition{condition="Progressing", reason=~"DisruptionsStopped|BrakesUnreadable"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The etcd operator's stop is still on.
          description: "{{ or $labels.etcd_operator $labels.job }} neither heals nor rolls. Clusters held: {{ $value }}."
          runbook_url: docs/operations.md#disruptionsstopped
