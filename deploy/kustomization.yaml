apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/etcdclusters.yaml
  - crds/etcdmembers.yaml
  - crds/etcdrecoveries.yaml
  - crds/etcdsnapshots.yaml
  - crds/etcdsnapshotschedules.yaml
  - crds/etcdusers.yaml
  - operator/namespace.yaml
  - operator/rbac.yaml
  - operator/deployment.yaml
  - operator/deletion-protection.yaml
labels:
  - pairs:
      app.kubernetes.io/name: etcd-operator
