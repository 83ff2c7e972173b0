# Prometheus alert rules. A share alerts only with enough traffic for it to mean something.
groups:
  - name: hermes
    rules:
      - alert: HermesRequestsFail
        expr: |
          sum(rate(hermes_http_request_seconds_count{status=~"5..", route!="/readyz"}[5m]))
            / (sum(rate(hermes_http_request_seconds_count{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: More than 5% of requests fail.
          description: Run `hsr doctor`, and look up a failed request's x-trace-id with `hsr trace`.

      - alert: HermesTurnsFail
        expr: |
          sum(rate(hermes_turns_total{ending=~"failed|timed_out"}[10m]))
            / (sum(rate(hermes_turns_total[10m])) > 0.02) > 0.1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: More than 10% of turns fail or time out.
          description: '`hsr stats` shows the stage that fails; most often it is the model.'

      - alert: HermesSkillFails
        expr: |
          sum by (skill) (rate(hermes_calls_by_skill_total{outcome="failed"}[15m]))
            / (sum by (skill) (rate(hermes_calls_by_skill_total[15m])) > 0.02) > 0.25
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: More than 25% of the calls to {{ $labels.skill }} fail.
          description: '`hsr stats` names private skills too. `hsr rollback` undoes a release.'

      - alert: HermesMemoryTierTooSmall
        expr: |
          sum(rate(hermes_skill_calls_total{tier="memory"}[30m]))
            / (sum(rate(hermes_skill_calls_total[30m])) > 0.1) < 0.7
          and sum(rate(hermes_evictions_total[30m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Skills are being evicted, and fewer than 70% of calls find theirs in memory.
          description: '`hsr stats` recommends a budget.'

      - alert: HermesSkillsLoadSlowly
        expr: histogram_quantile(0.95, sum by (le, from) (rate(hermes_skill_load_seconds_bucket[15m]))) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Calls wait over 2.5 seconds for skills from {{ $labels.from }}.
          description: Check that tier's server, or for new_sandbox the executors' CPU.

      - alert: HermesIndexIsStale
        expr: max(hermes_index_age_seconds) > 60 or min(hermes_queue_depth{queue="index"}) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Planners may not know of newly published skills.
          description: Check Redis, and that an index builder runs.

      - alert: HermesBatchesAreStuck
        expr: |
          max(hermes_queue_depth{queue="batch"}) > 0
          unless sum(rate(hermes_stage_seconds_count{stage=~"turn|call"}[15m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Batch items wait, and no turn or call has run.
          description: Check Redis, and that batch.concurrency is above 0 on a planner.

      - alert: HermesContextOverflows
        expr: sum(increase(hermes_context_overflows_total{found_by="model"}[1h])) > 5
        labels: { severity: warning }
        annotations:
          summary: The model refuses prompts as too long.
          description: Set model.context_window to the model's real window.
