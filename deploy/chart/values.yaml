image:
  # No image is published: build deploy/Containerfile, and push it where the nodes can pull it.
  repository: etcd-operator
  # Unless set, the chart's appVersion.
  tag: ""
  # Pins the image, as sha256:...
  digest: ""
  pullPolicy: ""
# Secrets in the operator's namespace, as [{name: registry}].
imagePullSecrets: []

# One leads, and the others stand by.
replicas: 2

# Look after the clusters with this spec.className. Unless set, those that name none.
className: ""
# Look after these namespaces, and get rights in no other. They must exist. Unless set, all.
namespaces: []

# text or json.
logFormat: text
# For the full names in certificates. Unless set, it is read from the Pod's /etc/resolv.conf.
clusterDomain: ""

# For clusters that name none of their own. A change rolls their members.
etcd:
  # Unless set, gcr.io/etcd-development/etcd.
  imageRepository: ""
  # Secrets in each cluster's namespace, as [{name: registry}]. Snapshot Jobs and restores use them too.
  imagePullSecrets: []

crds:
  # Install and upgrade the CRDs. Uninstalling keeps them. Of several releases, only one may have this on.
  install: true
# The admission policy that enforces spec.deletionProtection.
deletionProtection:
  enabled: true
# Add the resources to Kubernetes' roles view, edit and admin.
userRoles:
  enabled: true
podDisruptionBudget:
  enabled: true

# All but the dashboard take the Prometheus Operator's CRDs. `labels` are those by which Prometheus or Grafana select.
monitoring:
  # Scrapes the operator.
  podMonitor:
    enabled: false
    labels: {}
  # Scrapes the members.
  etcdPodMonitor:
    enabled: false
    labels: {}
  rules:
    enabled: false
    labels: {}
    # Where your copy of the docs folder is served, for the alerts' runbook links.
    docsUrl: ""
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# The rest are fields of the operator's Pod and container.
extraArgs: []
extraEnv: []
resources:
  requests: {cpu: 100m, memory: 64Mi}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Unless set, the Pods prefer different nodes.
affinity: {}
topologySpreadConstraints: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# Unless set, objects are named after the release.
fullnameOverride: ""
