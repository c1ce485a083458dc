# For `promtool test rules`. Each series has one value a minute, and each instance is one case.
rule_files: [../../examples/alerts.yml]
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
