# For a Prometheus that runs in Kubernetes without the Prometheus Operator. It needs the right to list and watch Pods.
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: etcd-operator
    # A cluster's series keep that cluster's namespace, and do not get the operator's.
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=etcd-operator}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: health}
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded}
      - {action: replace, source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {action: replace, source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      # The alerts know an operator's Pods by this label, and tell operators apart by its value.
      - {action: replace, source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], target_label: etcd_operator}
      - {action: replace, source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance], regex: (.+), target_label: etcd_operator}

  - job_name: etcd-operator-members
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/managed-by=etcd-operator}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded}
      - {action: replace, source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {action: replace, source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      - {action: replace, source_labels: [__meta_kubernetes_pod_label_etcd_operator_rs_cluster], target_label: etcd_cluster}
      - {action: replace, source_labels: [__meta_kubernetes_pod_label_etcd_operator_rs_member], target_label: member}
