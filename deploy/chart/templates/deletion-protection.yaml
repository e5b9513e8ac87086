{{- if .Values.deletionProtection.enabled }}
{{- $name := include "etcd-operator.fullname" . }}
{{- $policies := include "etcd-operator.file" (list . "operator/deletion-protection.yaml") }}
{{- /* Each release has its own, so that uninstalling one leaves the others' clusters protected. */}}
{{- if ne $name "etcd-operator" }}
{{- $policies = replace ": deletion-protection." (printf ": %s.deletion-protection." $name) $policies }}
{{- end }}
{{- range splitList "\n---\n" $policies }}
{{ include "etcd-operator.object" (list $ (fromYaml .)) }}
{{- end }}
{{- end }}
