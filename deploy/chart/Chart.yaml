apiVersion: v2
name: etcd-operator
description: Forms, scales, heals and upgrades etcd clusters
type: application
# Both are the version in Cargo.toml.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [etcd, operator]
