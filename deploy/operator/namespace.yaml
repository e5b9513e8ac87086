apiVersion: v1
kind: Namespace
metadata:
  name: etcd-operator
  labels:
    pod-security.kubernetes.io/enforce: restricted
