---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: etcd-operator
  name: etcdsnapshots.etcd-operator.rs
spec:
  group: etcd-operator.rs
  names:
    categories:
    - etcd-operator
    kind: EtcdSnapshot
    plural: etcdsnapshots
    shortNames:
    - etcdsnap
    singular: etcdsnapshot
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.revision
      name: Revision
      type: integer
    - jsonPath: .status.size
      name: Size
      type: string
    - jsonPath: .status.duration
      name: Duration
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.member
      name: Member
      priority: 1
      type: string
    - jsonPath: .status.location
      name: Location
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          One backup of an EtcdCluster, taken once. Deleting this object, or the cluster,
          leaves the file where it is.
        properties:
          spec:
            description: What to take a snapshot of, and where to put it. Immutable.
            properties:
              clusterName:
                description: The EtcdCluster, in this namespace.
                maxLength: 63
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: clusterName is the bare name of an EtcdCluster in this namespace
                  rule: self.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
              compression:
                default: None
                description: None, or Zstd, which `zstd -d` undoes.
                enum:
                - None
                - Zstd
                type: string
              encryption:
                description: Encrypts the file before it leaves the Job, in the format that `age -d` undoes.
                nullable: true
                properties:
                  recipients:
                    description: >-
                      Public keys, as `age-keygen` prints them, with or without -pq. The identity of
                      any one of them decrypts the file. Keep a copy of it outside this Kubernetes.
                    items:
                      maxLength: 2048
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: "recipients are age public keys, which start with age1: never put the secret key here"
                      rule: self.all(recipient, recipient.matches('^age1[a-z0-9]{58,}$'))
                    - message: "age does not mix post-quantum recipients with others: give keys of one kind"
                      rule: self.all(recipient, size(recipient) == size(self[0]))
                required:
                - recipients
                type: object
              location:
                description: The bucket or volume to write to.
                properties:
                  azure:
                    description: A container of Azure Blob Storage. Untested.
                    nullable: true
                    properties:
                      account:
                        description: The storage account's name.
                        maxLength: 63
                        pattern: ^[a-z0-9]+$
                        type: string
                      container:
                        description: The container's name. It must exist.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: give the bare name, such as backups, with no scheme and no path
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                      endpoint:
                        description: >-
                          The URL of the blob service. Unless set,
                          https://<account>.blob.core.windows.net.
                        maxLength: 255
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            endpoint must be a URL with no credentials in it, such as
                            https://s3.example.com:9000
                          rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                    required:
                    - account
                    - container
                    type: object
                  caSecret:
                    description: >-
                      A Secret in this namespace whose ca.crt is the CA of the endpoint. Unless set,
                      the public CAs are trusted.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  credentialsSecret:
                    description: >-
                      A Secret in this namespace. For s3 it holds AWS_ACCESS_KEY_ID and
                      AWS_SECRET_ACCESS_KEY, for gcs GOOGLE_SERVICE_ACCOUNT_KEY, and for azure
                      AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  gcs:
                    description: A bucket of Google Cloud Storage. Untested.
                    nullable: true
                    properties:
                      bucket:
                        description: The bucket's name. It must exist.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: give the bare name, such as backups, with no scheme and no path
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                    required:
                    - bucket
                    type: object
                  pvc:
                    description: A PersistentVolumeClaim in this namespace.
                    nullable: true
                    properties:
                      claimName:
                        description: The claim's name. It must exist.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - claimName
                    type: object
                  s3:
                    description: A bucket of Amazon S3, or of a server that speaks its protocol.
                    nullable: true
                    properties:
                      bucket:
                        description: The bucket's name. It must exist.
                        maxLength: 255
                        type: string
                        x-kubernetes-validations:
                        - message: give the bare name, such as backups, with no scheme and no path
                          rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
                      endpoint:
                        description: >-
                          The server's URL, without the bucket, such as https://s3.example.com. Unless
                          set, Amazon's.
                        maxLength: 255
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: >-
                            endpoint must be a URL with no credentials in it, such as
                            https://s3.example.com:9000
                          rule: self.matches('^https?://[^/@?# ]+(/[^?# ]*)?$')
                      kmsKeyID:
                        description: "The key for serverSideEncryption: KMS. Unless set, the account's default key."
                        maxLength: 2048
                        minLength: 1
                        nullable: true
                        type: string
                      pathStyle:
                        description: >-
                          Whether the bucket is named in the URL's path instead of its host. Unless set,
                          true with an endpoint.
                        nullable: true
                        type: boolean
                      region:
                        description: The bucket's region. Unless set, us-east-1.
                        maxLength: 63
                        nullable: true
                        pattern: ^[A-Za-z0-9_-]+$
                        type: string
                      serverSideEncryption:
                        description: "Asks the server to encrypt what is written: AES256 or KMS. Unless set, the bucket's default applies."
                        enum:
                        - AES256
                        - KMS
                        nullable: true
                        type: string
                    required:
                    - bucket
                    type: object
                    x-kubernetes-validations:
                    - message: "kmsKeyID takes serverSideEncryption: KMS"
                      rule: "!has(self.kmsKeyID) || self.?serverSideEncryption.orValue('') == 'KMS'"
                  serviceAccountName:
                    description: >-
                      The ServiceAccount of the Pod that reaches the storage. Without
                      credentialsSecret, its workload identity is used.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of s3, gcs, azure and pvc
                  rule: "[has(self.s3), has(self.gcs), has(self.azure), has(self.pvc)].filter(given, given).size() == 1"
                - message: "a bucket needs credentials: set credentialsSecret, or serviceAccountName for workload identity"
                  rule: "!(has(self.s3) || has(self.gcs) || has(self.azure)) || has(self.credentialsSecret) || has(self.serviceAccountName)"
              member:
                description: >-
                  The member to read from, even without quorum, when it may lack the latest
                  writes. Unless set, a healthy follower, or the leader if there is none.
                maxLength: 63
                minLength: 1
                nullable: true
                type: string
              prefix:
                description: A folder there. Files are written to <prefix>/<namespace>/<cluster>/.
                maxLength: 255
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: "prefix must be a path such as etcd/production: letters, digits and ._=- between single slashes, with no part that starts with a dot"
                  rule: self.matches('^/?([A-Za-z0-9_=-][A-Za-z0-9._=-]*/?)*$')
              timeout:
                default: 1h
                description: How long after its creation a snapshot that is not stored yet is given up.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                  rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
            required:
            - clusterName
            - location
            type: object
            x-kubernetes-validations:
            - message: "an EtcdSnapshot is taken once, and its spec is immutable: create another"
              rule: self == oldSelf
          status:
            default:
              conditions:
              - lastTransitionTime: "1970-01-01T00:00:00Z"
                message: no operator has taken it up yet
                reason: Pending
                status: Unknown
                type: Ready
            description: How far the snapshot has come, and once it has succeeded, what was stored.
            nullable: true
            properties:
              clusterID:
                description: etcd's cluster ID, in hex.
                nullable: true
                type: string
              conditions:
                default: []
                description: Ready.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              duration:
                description: How long it took to write the file and verify it.
                nullable: true
                type: string
              etcdVersion:
                description: That member's etcd version.
                nullable: true
                type: string
              failedAttempts:
                default: 0
                description: How many Jobs have failed to take it.
                format: uint32
                minimum: 0.0
                type: integer
              image:
                description: The image of the Job.
                nullable: true
                type: string
              key:
                description: The file's whole path in the bucket or on the volume.
                nullable: true
                type: string
              location:
                description: The file, as a URL such as s3://bucket/key.
                nullable: true
                type: string
              member:
                description: The member that it was read from.
                nullable: true
                type: string
              phase:
                description: Pending, Running, Succeeded or Failed. The last two are final.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                nullable: true
                type: string
              progress:
                description: While it runs, what the Job is doing.
                nullable: true
                properties:
                  doneBytes:
                    description: The bytes of this stage that are done.
                    format: int64
                    type: integer
                  stage:
                    description: Writing, or Verifying while the file is read back.
                    enum:
                    - Writing
                    - Verifying
                    type: string
                  totalBytes:
                    description: The bytes of this stage in all.
                    format: int64
                    type: integer
                required:
                - doneBytes
                - stage
                - totalBytes
                type: object
              prunedBefore:
                description: "Of a schedule's snapshot: retention has deleted the schedule's files that were taken before this time."
                format: date-time
                nullable: true
                type: string
              retentionError:
                description: "Of a schedule's snapshot: why retention could not delete older files."
                nullable: true
                type: string
              revision:
                description: The file holds every write up to this revision, and may hold a few later ones.
                format: int64
                nullable: true
                type: integer
              sha256:
                description: The SHA-256 of the file as it is stored.
                nullable: true
                type: string
              size:
                description: The size of the file, rounded.
                nullable: true
                type: string
              sizeBytes:
                description: The size of the file.
                format: int64
                nullable: true
                type: integer
              takenAt:
                description: The moment whose data the file holds.
                format: date-time
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: EtcdSnapshot
        type: object
    served: true
    storage: true
    subresources:
      status: {}
