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
  name: etcdsnapshotschedules.etcd-operator.rs
spec:
  group: etcd-operator.rs
  names:
    categories:
    - etcd-operator
    kind: EtcdSnapshotSchedule
    plural: etcdsnapshotschedules
    shortNames:
    - etcdsched
    singular: etcdsnapshotschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.lastBackup.takenAt
      name: Last-Backup
      type: date
    - jsonPath: .status.nextScheduleTime
      name: Next
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.timeZone
      name: Time-Zone
      priority: 1
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Makes EtcdSnapshots of a cluster at set times and before each upgrade. Deleting
          it leaves them, and their files.
        properties:
          spec:
            description: When to take snapshots, where to put them, and how long to keep them.
            properties:
              beforeUpgrade:
                default: true
                description: Whether a change of the cluster's version waits for a snapshot.
                type: boolean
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
              prefix:
                description: A folder there. Files are written to <prefix>/<namespace>/<cluster>/.
                maxLength: 255
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: "prefix must be a path such as etcd/production: letters, digits and ._=- between single slashes, with no part that starts with a dot"
                  rule: self.matches('^/?([A-Za-z0-9_=-][A-Za-z0-9._=-]*/?)*$')
              retention:
                default: {}
                description: >-
                  Which of this schedule's snapshots are deleted after each new one. Unless set,
                  none.
                properties:
                  count:
                    description: How many to keep.
                    format: uint32
                    maximum: 100000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  maxAge:
                    description: How long to keep each, such as 36h or 30d.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in whole units, such as 90s, 5m or 1h30m
                      rule: self.matches('^([0-9]{1,6}(ms|s|m|h|d))+$')
                type: object
              schedule:
                description: >-
                  A cron expression such as "0 */6 * * *", or @hourly, @daily, @weekly or
                  @monthly. A sixth field, in front, gives the second.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: "schedule must be five cron fields such as \"0 */6 * * *\", or @hourly, @daily, @weekly or @monthly: the time zone goes in timeZone"
                  rule: >-
                    self.matches('^ *(@(hourly|daily|weekly|monthly|yearly|annually)|[^ =]+( +[^
                    ]+){4,5}) *$')
              suspend:
                default: false
                description: >-
                  Stops new snapshots, including those before an upgrade. One that is under way
                  goes on.
                type: boolean
              timeZone:
                default: UTC
                description: The IANA time zone of the schedule, such as Europe/Berlin.
                maxLength: 63
                minLength: 1
                type: string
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
            - schedule
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the schedule last did, and will do next.
            nullable: true
            properties:
              conditions:
                default: []
                description: >-
                  Ready, which is false while the schedule cannot run or its latest snapshot has
                  failed.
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
              lastBackup:
                description: This schedule's newest snapshot that succeeded.
                nullable: true
                properties:
                  location:
                    description: The file, as a URL.
                    type: string
                  name:
                    description: The EtcdSnapshot.
                    type: string
                  revision:
                    description: It holds every write up to this revision.
                    format: int64
                    type: integer
                  takenAt:
                    description: The moment whose data it holds.
                    format: date-time
                    type: string
                required:
                - location
                - name
                - revision
                - takenAt
                type: object
              lastScheduleTime:
                description: When the schedule last made an EtcdSnapshot because one was due.
                format: date-time
                nullable: true
                type: string
              nextScheduleTime:
                description: When the next is due. Absent while suspended.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: EtcdSnapshotSchedule
        type: object
        x-kubernetes-validations:
        - message: "metadata.name becomes a label of the snapshots: use at most 63 characters"
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
