{{- define "etcd-operator.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-etcd-operator" .Release.Name) (contains "etcd-operator" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* A cluster's NetworkPolicy admits the operator by the first of these. */}}
{{- define "etcd-operator.selector" -}}
app.kubernetes.io/name: etcd-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "etcd-operator.labels" -}}
{{ include "etcd-operator.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/*
Takes the context and a path under files/, which links to the kustomize base. Where links are not followed, as in Flux's
GitRepository and some checkouts on Windows, the chart would otherwise install an operator with no rights.
*/}}
{{- define "etcd-operator.file" -}}
{{- $path := printf "files/%s" (index . 1) -}}
{{- required (printf "%s is missing: this copy of the chart has lost its symbolic links. Use a package made by helm package in a checkout that has them. Flux drops them from a GitRepository: give it the kustomize base in deploy, or push the package to a registry" $path) ((index . 0).Files.Get $path) -}}
{{- end }}

{{/* Takes the context and an object of the base, and prints it with the release's labels. */}}
{{- define "etcd-operator.object" -}}
{{- $root := index . 0 -}}
{{- $object := deepCopy (index . 1) -}}
{{- $_ := set $object.metadata "labels" (merge (dict) ($object.metadata.labels | default dict) (include "etcd-operator.labels" $root | fromYaml)) -}}
---
{{ toYaml $object }}
{{- end }}
