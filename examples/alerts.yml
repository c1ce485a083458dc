# Prometheus rules for what needs a person. They suit `uidgen serve`, and a program that
# registers uidprom's collector. They assume a scrape at least once a minute.
groups:
  - name: uidgen
    rules:
      # A 503 from /ids can mean only that a batch must wait, so that route is left out.
      # The second half needs no requests: the reservation has run out, and renewals fail.
      - alert: UidgenCannotIssueIDs
        expr: >
          sum without (route, code) (increase(uidgen_http_requests_total{code=~"5..", route!="/ids"}[2m])) > 0
          or
          (increase(uidgen_renew_failures_total[2m]) > 0
            and uidgen_reserved_until_timestamp_seconds < timestamp(uidgen_reserved_until_timestamp_seconds))
        for: 3m
        labels: {severity: critical}
        annotations: {summary: A generator cannot issue IDs. Its log has the cause.}

      # The first half names a job whose generators have all gone within the last hour. The
      # second fires for as long as there is no generator in any job.
      - alert: UidgenAllDown
        expr: >
          (count by (job) (last_over_time(uidgen_worker_id[1h])) unless count by (job) (uidgen_worker_id))
          or on () absent(uidgen_worker_id)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No generator answers a scrape. If they cannot start, their logs have the cause."}

      # increase() misses what was counted before a process's first scrape. So this rule and the
      # others with an offset also fire for a counter that is new and above zero.
      - alert: UidgenStoreRolledBack
        expr: >
          increase(uidgen_store_rollbacks_total[1h]) > 0
          or (uidgen_store_rollbacks_total > 0 unless last_over_time(uidgen_store_rollbacks_total[1h] offset 1h))
        labels: {severity: critical}
        annotations:
          summary: >-
            The worker store has lost data, so IDs can repeat. Run
            `uidgen recover --store ADDRESS --max-lead 2s` now. That suits the default of a lease. If a
            generator has a larger MaxLead, give that. If it is hours, or there is no cap, as on a
            disposable worker ID, give --after with the highest ID that was issued instead.

      - alert: UidgenClockJumped
        expr: >
          increase(uidgen_clock_jumps_total[10m]) > 0
          or (uidgen_clock_jumps_total > 0 unless last_over_time(uidgen_clock_jumps_total[1h] offset 10m))
        labels: {severity: critical}
        annotations: {summary: "A clock jumped forward. Correct it within ten minutes, or IDs follow it."}

      - alert: UidgenRenewalsFailing
        expr: increase(uidgen_renew_failures_total[2m]) > 2
        labels: {severity: warning}
        annotations:
          summary: >-
            The worker store is failing, and IDs stop when the reservation runs out. The log has the
            cause. If you restore the store, follow "Recovery" in docs/operations.md.

      - alert: UidgenLeaseLost
        expr: >
          increase(uidgen_leases_lost_total[15m]) > 0
          or (uidgen_leases_lost_total > 0 unless last_over_time(uidgen_leases_lost_total[1h] offset 15m))
        labels: {severity: warning}
        annotations: {summary: "A generator lost its worker ID, and takes another by itself. Look for a long pause or outage."}

      - alert: UidgenLeadOverAnHour
        expr: uidgen_lead_seconds > 3600
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "IDs are over an hour ahead of the clock. If load is the cause, set MaxLead or add generators."}

      # Leave this out if you number workers by hand, or give each store a range.
      - alert: UidgenWorkerIDsRunningOut
        expr: uidgen_worker_id / uidgen_max_worker_id > 0.8
        labels: {severity: warning}
        annotations: {summary: "Over 80% of the layout's worker IDs are used. If they are disposable, move to leases with `uidgen init`."}

      - alert: UidgenLayoutEndsWithinAYear
        expr: uidgen_remaining_seconds < 365 * 86400
        labels: {severity: warning}
        annotations: {summary: "The layout ends within a year. `uidgen plan --above ID` finds one to follow it."}
