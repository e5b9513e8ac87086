# Rebuilds the cluster demo from its most advanced survivor, if it has lost its quorum. Acknowledged writes may be lost.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdRecovery
metadata:
  name: demo
spec:
  clusterName: demo
