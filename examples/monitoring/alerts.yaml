# Each API process reports the whole fleet, so the rules take the maximum over instances, never the sum.
groups:
  - name: pullwright
    rules:
      - alert: PullwrightUnreachable
        expr: absent(pullwright_info)
        for: 5m
        annotations:
          summary: No API process answers, or its database is down.
      - alert: PullwrightHasNoWorker
        expr: max(pullwright_workers) == 0
        for: 5m
        annotations:
          summary: No worker is alive.
      - alert: PullwrightQueueIsStuck
        expr: max(pullwright_oldest_job_age_seconds{status="queued"}) > 7200
        for: 30m
        annotations:
          summary: A job that was submitted over two hours ago is still queued.
      - alert: PullwrightApprovalIsOverdue
        expr: max(pullwright_oldest_job_age_seconds{status="awaiting_approval"}) > 172800
        annotations:
          summary: A change has waited two days for a person.
      - alert: PullwrightJobsFailOnFaults
        expr: max by (outcome) (increase(pullwright_job_endings_total{outcome=~"infra_error|model_error|publish_failed"}[30m])) > 3
        annotations:
          summary: "Jobs keep ending as {{ $labels.outcome }}."
      - alert: PullwrightSpendIsHigh
        expr: max(increase(pullwright_spend_usd_total[1h])) > 25
        annotations:
          summary: Models cost more than $25 in the last hour.
