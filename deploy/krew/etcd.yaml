# `pack` fills in the words between @ signs.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: etcd
spec:
  version: "@VERSION@"
  shortDescription: Show, explain and manage etcd-operator's clusters
  description: |
    Shows the members of an EtcdCluster, says what is wrong with it and what to
    run next, and replaces, restarts, pauses, moves or defragments one member
    behind the operator's quorum gate. It needs only the API server.
  caveats: |
    For completion, put a link to this plugin named kubectl_complete-etcd on
    your PATH.
  platforms:
    - selector:
        matchLabels: {os: "@OS@", arch: "@ARCH@"}
      uri: "@URI@"
      sha256: "@SHA256@"
      bin: kubectl-etcd
