# To uninstall, use `kubectl delete -k deploy/operator`. Deleting the CRDs deletes every cluster.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/etcdclusters.yaml
  - crds/etcdmembers.yaml
  - crds/etcdrecoveries.yaml
  - crds/etcdsnapshots.yaml
  - crds/etcdsnapshotschedules.yaml
  - crds/etcdusers.yaml
  - namespace.yaml
  - operator
