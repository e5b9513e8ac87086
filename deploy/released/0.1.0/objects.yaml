# Objects as this version stores them. Every later version must read them unchanged, and its API server must take them.
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata: {name: plain}
spec:
  replicas: 3
  version: 3.6.14
  storage: {medium: PVC, size: 8Gi, whenDeleted: Retain}
status:
  observedGeneration: 1
  replicas: 3
  readyReplicas: 3
  selector: app.kubernetes.io/managed-by=etcd-operator,etcd-operator.rs/cluster=plain
  endpoint: https://plain.default.svc:2379
  clusterID: 1c45a069f3a1d796
  leader: plain-0
  version: 3.6.14
  authEnabled: false
  tls:
    stage: Stable
    certificates: [{name: server, expiresAt: "2028-01-01T00:00:00Z"}]
  restoredFrom: {source: EtcdSnapshot once, revision: 1000000042, at: "2027-01-01T00:00:00Z"}
  lastBackup: {name: once, location: "pvc://backups/once.db", revision: 42, takenAt: "2027-01-01T00:00:00Z"}
  heals:
    - {member: plain-1, cause: DataLost, action: Replace, startedAt: "2027-01-01T00:00:00Z", duration: 4s}
  conditions:
    - {type: Ready, status: "True", reason: Healthy, message: "", observedGeneration: 1, lastTransitionTime: "2027-01-01T00:00:00Z"}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata: {name: moving}
spec:
  className: canary
  tls: {peer: {mode: Disabled}, client: {mode: Disabled}}
  bootstrap:
    join:
      endpoints: ["http://old.default.svc:2379"]
      passwordSecret: {name: old, key: etcd-root-password}
      retireSource: true
status:
  className: canary
  foreignMembers:
    - {name: old-0, memberID: f0, peerURLs: ["http://old-0.old-headless:2380"], healthy: true, role: Leader, version: 3.6.14}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata: {name: tuned}
spec:
  replicas: 5
  version: 3.5.33
  image: {repository: registry.example.com/etcd, pullPolicy: IfNotPresent, pullSecrets: [{name: mirror}]}
  storage: {medium: PVC, size: 20Gi, storageClassName: fast, whenDeleted: Delete, labels: {team: a}, annotations: {note: b}}
  resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
  options:
    quotaBackendBytes: 4Gi
    autoCompactionMode: periodic
    autoCompactionRetention: 1h
    snapshotCount: 5000
    logLevel: warn
    extraArgs: [--max-txn-ops=256]
  pod:
    labels: {team: a}
    annotations: {note: b}
    nodeSelector: {kubernetes.io/os: linux}
    tolerations: [{key: example.com/dedicated, operator: Exists}]
    priorityClassName: system-cluster-critical
    env: [{name: GOMAXPROCS, value: "2"}]
    sidecars: [{name: shipper, image: "registry.example.com/shipper:1"}]
    volumes: [{name: scratch, emptyDir: {}}]
  service: {type: NodePort, labels: {team: a}}
  peerService: {annotations: {note: b}}
  tls:
    certificateLifetime: 720h
    caLifetime: 7200h
    caOverlap: 1h
    client: {mode: Managed, requireCertificate: true, extraSANs: [etcd.example.com]}
  auth: {enabled: true, tokenTTL: 10m}
  networkPolicy:
    enabled: true
    clients: [{podSelector: {matchLabels: {app: shop}}}]
    monitoring: [{ipBlock: {cidr: 192.0.2.0/24}}]
  selfHeal:
    enabled: true
    crashLoopRestarts: 7
    stableAfter: 5m
    nodeLostAfter: 6m
    unresponsiveAfter: 2m
    joinTimeout: 20m
    keepCorruptVolumes: 1
    recoverQuorumAfter: 1h
  maintenance:
    defrag: {enabled: true, thresholdPercent: 30, thresholdBytes: 10Mi}
    reclaimSpace: false
    hashCheckInterval: 6h
  maintenanceWindow: {days: [Sat, Sun], start: "02:00", duration: 4h, timeZone: Europe/Berlin}
  spread: {enabled: false, after: 2m}
  bootstrap:
    restore: {snapshotName: once, bumpRevision: 5000000}
  suspend: true
  deletionProtection: true
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata: {name: foreign-certificates}
spec:
  storage: {medium: Memory, size: 1Gi}
  tls:
    peer:
      mode: CertManager
      issuerRef: {name: peers, kind: Issuer, group: cert-manager.io}
      dedicatedCA: true
    client: {mode: Provided, secretName: own-server, clientSecretName: own-client, caSecretName: own-ca}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdCluster
metadata: {name: parked-plaintext}
spec:
  replicas: 0
  tls: {peer: {mode: Disabled}, client: {mode: Disabled}}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdMember
metadata: {name: plain-0}
spec:
  clusterName: plain
  paused: false
  suspend: false
  restartRequestedAt: "2027-01-01T00:00:00Z"
  defragRequestedAt: "2027-01-01T00:00:00Z"
  overrides: {logLevel: debug, resources: {limits: {memory: 2Gi}}}
status:
  observedGeneration: 2
  phase: Voter
  memberID: 8e9e05c52164694d
  role: Leader
  version: 3.6.14
  node: node-1
  podUID: 0b3c8c0e-6f0a-4d0b-9c57-0d1f6a1f2a3b
  restarts: 1
  forgivenRestarts: 1
  medium: PVC
  requests:
    restart: {value: "2027-01-01T00:00:00Z", state: Done}
  conditions:
    - {type: Ready, status: "True", reason: Healthy, message: "", observedGeneration: 2, lastTransitionTime: "2027-01-01T00:00:00Z"}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdUser
metadata: {name: shop}
spec:
  clusterName: tuned
  credential: Password
  permissions: [{prefix: /shop/, access: ReadWrite}, {prefix: /config/, access: Read}]
status: {observedGeneration: 1, secretName: shop-etcd-user, username: shop}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdSnapshot
metadata: {name: once}
spec:
  clusterName: plain
  compression: Zstd
  timeout: 30m
  location: {pvc: {claimName: backups}}
status:
  phase: Succeeded
  location: pvc://backups/once.db
  key: once.db
  revision: 42
  sizeBytes: 20512
  member: plain-1
  etcdVersion: 3.6.14
  clusterID: 1c45a069f3a1d796
  takenAt: "2027-01-01T00:00:00Z"
  failedAttempts: 0
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdSnapshotSchedule
metadata: {name: nightly}
spec:
  clusterName: plain
  schedule: "0 2 * * *"
  timeZone: Europe/Berlin
  beforeUpgrade: false
  retention: {count: 28, maxAge: 720h}
  prefix: etcd/plain
  location:
    s3: {bucket: backups, region: eu-west-1, endpoint: "https://s3.example.com", pathStyle: true, serverSideEncryption: KMS, kmsKeyID: key}
    credentialsSecret: bucket
status: {observedGeneration: 1, lastScheduleTime: "2027-01-01T01:00:00Z", nextScheduleTime: "2027-01-02T01:00:00Z"}
---
apiVersion: etcd-operator.rs/v1beta1
kind: EtcdRecovery
metadata: {name: from-a-bucket}
spec:
  clusterName: plain
  clusterID: 1c45a069f3a1d796
  force: true
  restore:
    location: {gcs: {bucket: backups}, serviceAccountName: backups}
    key: etcd/plain/once.db
    identitySecret: age
status: {phase: Succeeded, oldClusterID: 1c45a069f3a1d796, newClusterID: 7d2b0f4e91c3a855, revision: 42, keptVolumes: [plain-2]}
