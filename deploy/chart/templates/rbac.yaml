{{- $name := include "etcd-operator.fullname" . }}
{{- $files := list "rbac" }}
{{- if .Values.userRoles.enabled }}{{ $files = append $files "user-roles" }}{{ end }}

{{- range $file := $files }}
{{- range include "etcd-operator.file" (list $ (printf "operator/%s.yaml" $file)) | splitList "\n---\n" }}
  {{- $object := fromYaml . }}
  {{- $isOperatorsBinding := and (eq $object.kind "ClusterRoleBinding") (eq $object.metadata.name "etcd-operator") }}

  {{- range concat (list $object.metadata $object.roleRef) ($object.subjects | default list) | compact }}
    {{- $_ := set . "name" (replace "etcd-operator" $name .name) }}
    {{- if .namespace }}{{ $_ = set . "namespace" $.Release.Namespace }}{{ end }}
  {{- end }}

  {{- /* The Lease and the brakes are named after the class. */}}
  {{- if and (eq $object.kind "Role") $.Values.className }}
    {{- range $object.rules }}
      {{- if .resourceNames }}
        {{- $_ := set . "resourceNames" (list (printf "%s-%s" (first .resourceNames) $.Values.className)) }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- if and $isOperatorsBinding $.Values.namespaces }}
    {{- range $.Values.namespaces }}
{{ include "etcd-operator.object" (list $ (merge (dict "kind" "RoleBinding" "metadata" (dict "namespace" .)) $object)) }}
    {{- end }}
  {{- else }}
{{ include "etcd-operator.object" (list $ $object) }}
  {{- end }}
{{- end }}
{{- end }}
