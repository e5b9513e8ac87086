apiVersion: v1
kind: Namespace
metadata:
  name: etcd-operator
  labels:
    app.kubernetes.io/name: etcd-operator
    pod-security.kubernetes.io/enforce: restricted
  # It holds the brakes, and may hold clusters.
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
