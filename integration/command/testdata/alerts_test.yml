# For `promtool test rules`. Each series has one value a minute, and each instance is one case.
rule_files: [../../../examples/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'uidgen_http_requests_total{instance="healthy", route="/", code="200"}', values: 0+600x30}
      - {series: 'uidgen_http_requests_total{instance="healthy", route="/", code="400"}', values: 0+5x30}
      - {series: 'uidgen_http_requests_total{instance="healthy", route="/ids", code="503"}', values: 0+50x30}
      - {series: 'uidgen_reserved_until_timestamp_seconds{instance="healthy"}', values: 60+60x30}
      - {series: 'uidgen_renew_failures_total{instance="healthy"}', values: 0+0x13 1+0x16}
      - {series: 'uidgen_leases_lost_total{instance="healthy"}', values: 1+0x30}
      - {series: 'uidgen_store_rollbacks_total{instance="healthy"}', values: 0+0x30}
      - {series: 'uidgen_clock_jumps_total{instance="healthy"}', values: 0 1+0x29}
      - {series: 'uidgen_lead_seconds{instance="healthy"}', values: 0+0x9 4000+0x20}
      - {series: 'uidgen_worker_id{instance="healthy"}', values: 800+0x30}
      - {series: 'uidgen_max_worker_id{instance="healthy"}', values: 1023+0x30}
      - {series: 'uidgen_remaining_seconds{instance="healthy"}', values: 32000000+0x30}

      - {series: 'uidgen_reserved_until_timestamp_seconds{instance="no lease"}', values: 0+0x30}
      - {series: 'uidgen_renew_failures_total{instance="no lease"}', values: 0+0x30}
      - {series: 'uidgen_http_requests_total{instance="one bad moment", route="/", code="503"}', values: 0+0x13 9+0x16}

      - {series: 'uidgen_http_requests_total{instance="unready", route="/healthz", code="503"}', values: _x9 6+6x20}
      - {series: 'uidgen_reserved_until_timestamp_seconds{instance="cut off"}', values: 60+60x8 540+0x21}
      - {series: 'uidgen_renew_failures_total{instance="cut off"}', values: 0+0x8 60+60x21}
      - {series: 'uidgen_reserved_until_timestamp_seconds{instance="cut off, with time left"}', values: 3600+0x30}
      - {series: 'uidgen_renew_failures_total{instance="cut off, with time left"}', values: 0+60x30}

      - {series: 'uidgen_store_rollbacks_total{instance="sick"}', values: 0+0x9 1+0x20}
      - {series: 'uidgen_leases_lost_total{instance="sick"}', values: 0+0x9 1+0x20}
      - {series: 'uidgen_clock_jumps_total{instance="sick"}', values: 0+0x9 1+0x20}
      - {series: 'uidgen_lead_seconds{instance="sick"}', values: 4000+0x30}
      - {series: 'uidgen_worker_id{instance="sick"}', values: 900+0x30}
      - {series: 'uidgen_max_worker_id{instance="sick"}', values: 1023+0x30}
      - {series: 'uidgen_remaining_seconds{instance="sick"}', values: 31000000+0x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="UidgenCannotIssueIDs", instance="unready"}', value: 1}
          - {labels: '{alertname="UidgenCannotIssueIDs", instance="cut off"}', value: 1}
          - {labels: '{alertname="UidgenRenewalsFailing", instance="cut off"}', value: 1}
          - {labels: '{alertname="UidgenRenewalsFailing", instance="cut off, with time left"}', value: 1}
          - {labels: '{alertname="UidgenStoreRolledBack", instance="sick"}', value: 1}
          - {labels: '{alertname="UidgenLeaseLost", instance="sick"}', value: 1}
          - {labels: '{alertname="UidgenClockJumped", instance="sick"}', value: 1}
          - {labels: '{alertname="UidgenLeadOverAnHour", instance="sick"}', value: 1}
          - {labels: '{alertname="UidgenWorkerIDsRunningOut", instance="sick"}', value: 1}
          - {labels: '{alertname="UidgenLayoutEndsWithinAYear", instance="sick"}', value: 1}
      - expr: count(max_over_time(ALERTS{alertstate="firing", instance=~"one bad moment|no lease"}[30m]))
        eval_time: 30m
        exp_samples: []

  # A process that had counted before its first scrape, at 10m. One later scrape fails.
  - interval: 1m
    input_series:
      - {series: 'uidgen_worker_id{instance="new"}', values: _x10 1+0x200}
      - {series: 'uidgen_store_rollbacks_total{instance="new"}', values: _x10 1+0x49 stale 1+0x150}
      - {series: 'uidgen_leases_lost_total{instance="new"}', values: _x10 1+0x200}
      - {series: 'uidgen_clock_jumps_total{instance="new"}', values: _x10 1+0x200}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="UidgenStoreRolledBack"}', value: 1}
          - {labels: '{alertname="UidgenLeaseLost"}', value: 1}
          - {labels: '{alertname="UidgenClockJumped"}', value: 1}
      - expr: count(max_over_time(ALERTS[2h]))
        eval_time: 195m
        exp_samples: []

  # Job a loses one replica at 5m and the other at 15m. Job b goes at 30m.
  - interval: 1m
    input_series:
      - {series: 'uidgen_worker_id{job="a", instance="1"}', values: 1+0x4 stale}
      - {series: 'uidgen_worker_id{job="a", instance="2"}', values: 2+0x14 stale}
      - {series: 'uidgen_worker_id{job="b", instance="3"}', values: 3+0x29 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 14m, exp_samples: []}
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples: [{labels: '{alertname="UidgenAllDown", job="a"}', value: 1}]
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples: [{labels: '{alertname="UidgenAllDown"}', value: 1}]
