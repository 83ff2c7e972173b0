{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range include "hermes.workloads" . | fromYamlArray }}
{{- $egress := ternary (concat $policy.executorEgress (.values.egress | default list)) list (eq .app "skill-executor") }}
{{- if and .team (not $egress) }}{{ fail "The gvisor profile needs networkPolicy.executorEgress, with at least the way to the store." }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hermes.selector" (list $ .id) | nindent 6 }}
  policyTypes: [Ingress{{ if $egress }}, Egress{{ end }}]
  ingress:
    {{- if eq .app "gateway" }}
    - from: {{ toJson $policy.gatewayFrom }}
      ports: [{ port: http }]
    {{- else }}
    - from:
        - podSelector:
            matchLabels:
              {{- include "hermes.selector" (list $ (ternary "gateway" "planner" (eq .app "planner"))) | nindent 14 }}
      ports: [{ port: grpc }]
    {{- with $policy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{ port: http }]
    {{- end }}
    {{- end }}
  {{- with $egress }}
  egress:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } } }]
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
