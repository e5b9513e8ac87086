# Backups of the cluster in demo.yaml, to a volume. docs/backups.md shows a bucket, which also survives the loss of Kubernetes.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: demo-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdSnapshotSchedule
metadata:
  name: demo
spec:
  clusterName: demo
  schedule: "0 */6 * * *"
  timeZone: Europe/Berlin
  retention: {count: 28, maxAge: 30d}
  compression: Zstd
  location:
    pvc: {claimName: demo-backups}
