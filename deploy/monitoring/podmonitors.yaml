# For the Prometheus Operator. prometheus.yaml says the same to a Prometheus without it.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: etcd-operator
  namespace: etcd-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
  podMetricsEndpoints:
    - port: health
      # A cluster's series keep that cluster's namespace, and do not get the operator's.
      honorLabels: true
      # The alerts know an operator's Pods by this label, and tell operators apart by its value.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], targetLabel: etcd_operator}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance], regex: (.+), targetLabel: etcd_operator}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: etcd-operator-members
  namespace: etcd-operator
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: etcd-operator
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_etcd_operator_rs_cluster], targetLabel: etcd_cluster}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_etcd_operator_rs_member], targetLabel: member}
