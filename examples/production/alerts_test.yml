rule_files: [alerts.yml]

tests:
  - name: only what is wrong fires
    interval: 1m
    input_series:
      - {series: 'feedfit_requests_total{route="rerank", status="200"}', values: 0+1000x20}
      - {series: 'feedfit_requests_total{route="rerank", status="503"}', values: 0+50x20}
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
