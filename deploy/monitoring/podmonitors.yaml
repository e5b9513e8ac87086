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
