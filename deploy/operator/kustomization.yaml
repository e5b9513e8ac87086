# All that can be deleted while the clusters keep serving.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - user-roles.yaml
  - deployment.yaml
  - deletion-protection.yaml
