groups:
  - name: feedfit
    rules:
      - alert: FeedfitDown
        expr: up{job="feedfit"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: A replica does not answer.}

      - alert: FeedfitPlansFailing
        expr: >
          sum(rate(feedfit_requests_total{route="rerank", status=~"5.."}[5m]))
            / sum(rate(feedfit_requests_total{route="rerank"}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 1% of plans are refused or fail. If the status is 503, add replicas."}

      - alert: FeedfitStoreDown
        expr: feedfit_store_up == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: Reports cannot be stored. Look at Valkey or the disk.}

      - alert: FeedfitReportsRefused
        expr: >
          sum(rate(feedfit_requests_total{route="report", status=~"5.."}[5m]))
            / sum(rate(feedfit_requests_total{route="report"}[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 5% of reports are refused. Look at the store, and at feedfit_wait_seconds."}

      - alert: FeedfitSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(feedfit_request_seconds_bucket{route="rerank"}[5m]))) > 0.025
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: The slowest 1% of plans take over 25 ms.}

      - alert: FeedfitDegraded
        expr: sum(rate(feedfit_degraded_plans_total[5m])) / sum(rate(feedfit_plans_total[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Valkey misses its budget for over 5% of plans.}

      - alert: FeedfitNoLeader
        expr: sum(feedfit_leader) == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: No replica is learning.}

      - alert: FeedfitLearnerSilent
        expr: feedfit_learner_silence_seconds > 60 and on (instance) feedfit_store_up == 1
        labels: {severity: page}
        annotations: {summary: "A replica hears of no commands or keys, though the store is up. See its log."}

      - alert: FeedfitCatalogueDiffers
        expr: feedfit_catalogue_differs == 1
        for: 6h
        labels: {severity: ticket}
        annotations: {summary: "A replica's files are not those being served. Finish the rollout, or send SIGHUP."}

      - alert: FeedfitNotShedding
        expr: feedfit_shedding_up == 0
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Overload is not being shed. See the replica's log."}

      - alert: FeedfitPlaysSkipped
        expr: sum(rate(feedfit_skipped_total{reason="store_full"}[15m])) > 0
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Plays are skipped for lack of room: a client is flooding, or no learner can save."}

      - alert: FeedfitArmsMismatched
        expr: max(feedfit_experiment_mismatch) == 1
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "The ranking experiment's arms do not fit its share. One arm's lists or reports are being lost."}

      - alert: FeedfitTreatmentFailing
        expr: max by (reason) (feedfit_stops{reason=~"errors|failed_starts"}) >= 10
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: >-
            There are {{ $value }} stops for {{ $labels.reason }}. The dashboard names the treatments: mend the player, or ban them.

      - alert: FeedfitForecastsTooHigh
        expr: >
          sum(rate(feedfit_forecasts_total{source="measured", outcome="below"}[1h]))
            / sum(rate(feedfit_forecasts_total{source="measured"}[1h])) > 0.3
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "Links fall below the forecast's 10th percentile three times as often as they should."}

      - alert: FeedfitDownloadsSkipped
        expr: >
          sum by (outcome) (rate(feedfit_downloads_total{outcome!~"used|cached|repeat"}[15m]))
            / scalar(sum(rate(feedfit_downloads_total[15m]))) > 0.005
          and on () sum(rate(feedfit_downloads_total{outcome!~"used|cached|repeat"}[15m]))
            / sum(rate(feedfit_downloads_total[15m])) > 0.02
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of downloads are skipped as {{ $labels.outcome }}. Apps may be sending
            {{ if eq $labels.outcome "too_quick" }}seconds as duration_ms, or cache hits without cached.
            {{- else if eq $labels.outcome "too_fast" }}cache hits without cached, bits as bytes, or the wrong network.
            {{- else if eq $labels.outcome "too_long" }}microseconds or a time of day as duration_ms, or paused transfers.
            {{- else if eq $labels.outcome "too_small" }}kilobytes as bytes, or the 300 bytes that a browser gives a cancelled fetch.
            {{- else if eq $labels.outcome "expired" }}a time of day as age_ms.
            {{- else }}a missing or misnamed field, a duration_ms rounded to 0, or a ttfb_ms above it.{{ end }}

      - alert: FeedfitFiguresImpossible
        expr: sum by (field) (rate(feedfit_warnings_total[15m])) / scalar(sum(rate(feedfit_plans_total[15m]))) > 0.02
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of requests have a {{ $labels.field }} that cannot be true.
            The warnings in the answers of /rerank give the likely cause.

      - alert: FeedfitCMCDUnreadable
        expr: sum(rate(feedfit_cmcd_lines_total{outcome=~"invalid|expired|too_fast"}[15m])) / sum(rate(feedfit_cmcd_lines_total[15m])) > 0.05
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "CMCD lines cannot be used. The answers of /cmcd say why."}

      - alert: FeedfitReplicasDisagree
        expr: max(feedfit_replicas_disagree) == 1
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Replicas have different flags for the arms, so no list counts in an experiment."}

      - alert: FeedfitPlaysSetAside
        expr: sum(max by (reason) (feedfit_set_aside_share)) > 0.02
        for: 30m
        labels: {severity: ticket}
        annotations: {summary: "Over 2% of plays are set aside from the experiments. The dashboard says why."}
