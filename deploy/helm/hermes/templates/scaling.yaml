{{- range include "hermes.workloads" . | fromYamlArray }}
{{- $name := printf "%s-%s" (include "hermes.name" $) .id }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hermes.selector" (list $ .id) | nindent 6 }}
{{- if (.values.keda).enabled }}
{{- $keda := .values.keda }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
spec:
  scaleTargetRef: { name: {{ $name }} }
  minReplicaCount: {{ .values.replicas }}
  maxReplicaCount: {{ .values.autoscaling.maxReplicas }}
  triggers:
    - { type: cpu, metricType: Utilization, metadata: { value: {{ quote .values.autoscaling.cpuPercent }} } }
    {{- /* The waiting list alone would miss the work that is running. */}}
    {{- range list "wait" "active" }}
    - type: redis
      metadata:
        address: {{ required "Set planner.keda.redisAddress." $keda.redisAddress | quote }}
        listName: {{ dig "redis" "prefix" "hermes" $.Values.config }}:batch:{{ . }}
        listLength: {{ ternary $keda.jobsPerReplica (dig "batch" "concurrency" 8 $.Values.config) (eq . "wait") | quote }}
        {{- with $keda.metadata }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with $keda.authenticationRef }}
      authenticationRef: { name: {{ quote . }} }
      {{- end }}
    {{- end }}
{{- else if .values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "hermes.metadata" (list $ .id) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ .values.replicas }}
  maxReplicas: {{ .values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ .values.autoscaling.cpuPercent }} } }
{{- end }}
{{- end }}
