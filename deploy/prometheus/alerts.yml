# Example rules for a scrape job called "statekeep". Every replica reports the store's figures, hence max and min.
groups:
  - name: statekeep
    rules:
      - alert: StatekeepDown
        expr: absent(statekeep_catalog_up{job="statekeep"} == 1)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No server can reach the catalog, so nobody can deploy."}

      - alert: StatekeepErrors
        expr: sum(rate(statekeep_requests_total{code=~"5.."}[5m])) > 0.05 * sum(rate(statekeep_requests_total[5m]))
        for: 10m
        labels: {severity: page}
        annotations: {summary: "More than 5% of requests fail. The server's log has the causes."}

      - alert: StatekeepSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(statekeep_commit_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Commits take more than a second, and each step of an update waits for two."}

      - alert: StatekeepStackHeld
        expr: max(statekeep_held_stacks) > 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "A stack is held. `statekeep stacks` says which."}

      - alert: StatekeepLockHeldLong
        expr: max(statekeep_oldest_lock_age_seconds) > 2 * 3600
        labels: {severity: ticket}
        annotations: {summary: "A lock is more than two hours old. `statekeep locks` says whose."}

      - alert: StatekeepBackupLate
        expr: min(statekeep_last_good_backup_age_seconds) > 26 * 3600
        for: 30m
        labels: {severity: page}
        annotations: {summary: "There has been no good backup for more than a day."}

      - alert: StatekeepDrillLate
        expr: min(statekeep_last_good_drill_age_seconds) > 8 * 24 * 3600
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "No restore drill has passed for more than a week."}

      - alert: StatekeepRunFailed
        expr: max by (run, cause, file) (statekeep_run_failed) > 0
        labels: {severity: ticket}
        annotations: {summary: "A {{ $labels.run }} failed ({{ $labels.cause }}) {{ $labels.file }}. `statekeep doctor` says more."}

      - alert: StatekeepCouldLoseData
        expr: max by (check) (statekeep_doctor_findings{danger="true", check!~"backup|drill|verify"}) > 0
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "The check {{ $labels.check }} has a finding. `statekeep doctor` gives the remedy."}

      - alert: StatekeepUploadsQueue
        expr: statekeep_requests_waiting > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Requests keep waiting for memory. Raise --max-state-memory, or add a replica."}

      - alert: StatekeepWebhookFailing
        expr: max(statekeep_oldest_undelivered_event_age_seconds) > 1800
        labels: {severity: ticket}
        annotations: {summary: "A webhook has taken nothing for half an hour. `statekeep webhook list` says why."}
