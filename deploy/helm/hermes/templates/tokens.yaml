{{- if not .Values.tokensSecret }}
{{- $before := (lookup "v1" "Secret" .Release.Namespace (include "hermes.tokens" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "hermes.metadata" (list . "tokens") | nindent 2 }}
data:
  cluster: {{ get $before "cluster" | default (randAlphaNum 48 | b64enc) }}
  {{- range include "hermes.workloads" . | fromYamlArray }}
  {{- if eq .app "skill-executor" }}
  {{ .id }}: {{ get $before .id | default (randAlphaNum 48 | b64enc) }}
  {{- end }}
  {{- end }}
{{- end }}
