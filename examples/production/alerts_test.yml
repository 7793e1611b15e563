rule_files: [alerts.yml]

tests:
  - name: only what is wrong fires
    interval: 1m
    input_series:
      - {series: 'feedfit_requests_total{route="rerank", status="200"}', values: 0+1000x20}
      - {series: 'feedfit_requests_total{route="rerank", status="503"}', values: 0+50x20}
      - {series: 'feedfit_requests_total{route="report", status="200"}', values: 0+500x20}
      - {series: 'feedfit_requests_total{route="report", status="503"}', values: 0+500x20}
      - {series: 'feedfit_learner_silence_seconds{instance="a"}', values: 0x10 0+60x10}
      - {series: 'feedfit_learner_silence_seconds{instance="b"}', values: 0x10 0+60x10}
      - {series: 'feedfit_store_up{instance="b"}', values: 1x20}
      - {series: 'feedfit_catalogue_differs{instance="b"}', values: 1x20}
      - {series: 'feedfit_plans_total{source="measured"}', values: 0+1000x20}
      - {series: feedfit_degraded_plans_total, values: 0+10x20}
      - {series: 'feedfit_leader{instance="a"}', values: 0x20}
      - {series: 'feedfit_leader{instance="b"}', values: 1x20}
      - {series: 'feedfit_store_up{instance="a"}', values: 1x10 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FeedfitPlansFailing"}', value: 1}
          - {labels: '{alertname="FeedfitStoreDown"}', value: 1}
          - {labels: '{alertname="FeedfitReportsRefused"}', value: 1}
          - {labels: '{alertname="FeedfitLearnerSilent"}', value: 1}

  - name: many stops for errors raise an alert, and those for slow starts do not
    interval: 1m
    input_series:
      - {series: 'feedfit_stops{instance="a", reason="errors"}', values: 12x20}
      - {series: 'feedfit_stops{instance="b", reason="errors"}', values: 12x20}
      - {series: 'feedfit_stops{instance="a", reason="failed_starts"}', values: 2x20}
      - {series: 'feedfit_stops{instance="a", reason="slow_starts"}', values: 90x20}
    alert_rule_test:
      - alertname: FeedfitTreatmentFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, reason: errors}
            exp_annotations:
              summary: "There are 12 stops for errors. The dashboard names the treatments: mend the player, or ban them."

  - name: implausible downloads are named with their likely cause
    interval: 1m
    input_series:
      - {series: 'feedfit_downloads_total{outcome="used"}', values: 0+700x40}
      - {series: 'feedfit_downloads_total{outcome="cached"}', values: 0+199x40}
      - {series: 'feedfit_downloads_total{outcome="invalid"}', values: 0+1x40}
      - {series: 'feedfit_downloads_total{outcome="too_quick"}', values: 0+100x40}
    alert_rule_test:
      - alertname: FeedfitDownloadsSkipped
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: ticket, outcome: too_quick}
            exp_annotations:
              summary: 10% of downloads are skipped as too_quick. Apps may be sending seconds as duration_ms, or cache hits without cached.

  - name: a field that often gets a warning is named, and unreadable CMCD raises an alert
    interval: 1m
    input_series:
      - {series: 'feedfit_plans_total{source="measured"}', values: 0+900x40}
      - {series: 'feedfit_plans_total{source="prior"}', values: 0+100x40}
      - {series: 'feedfit_warnings_total{field="duration_ms"}', values: 0+50x40}
      - {series: 'feedfit_warnings_total{field="size_bytes"}', values: 0+1x40}
      - {series: 'feedfit_cmcd_lines_total{outcome="guess"}', values: 0+900x40}
      - {series: 'feedfit_cmcd_lines_total{outcome="invalid"}', values: 0+100x40}
    alert_rule_test:
      - alertname: FeedfitFiguresImpossible
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: ticket, field: duration_ms}
            exp_annotations:
              summary: 5% of requests have a duration_ms that cannot be true. The warnings in the answers of /rerank give the likely cause.
      - alertname: FeedfitCMCDUnreadable
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "CMCD lines cannot be used. The answers of /cmcd say why."}
