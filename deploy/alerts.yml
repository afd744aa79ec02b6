# Sample Prometheus rules, for a scrape job named sekali. What to do about each
# alert is in docs/monitoring.md. Every process reports the same backlogs, hence max.
groups:
  - name: sekali
    rules:
      - alert: SekaliDown
        expr: up{job="sekali"} == 0 or absent(up{job="sekali"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A Sekali process cannot be scraped

      - alert: SekaliDatabaseUnreachable
        expr: sekali_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read PostgreSQL"

      - alert: SekaliUncertainTooLong
        expr: max(sekali_uncertain_operations_oldest_seconds) > 600
        labels: {severity: page}
        annotations:
          summary: An operation has been uncertain for {{ $value | humanizeDuration }}

      - alert: SekaliMoneyNeedsReview
        expr: max by (reason) (sekali_review_queue{reason=~"duplicate_payment|second_transaction|recipient_mismatch|amount_mismatch|over_refunded|contradicted|unknown_reference"}) > 0
        labels: {severity: page}
        annotations:
          summary: "Money may be in the wrong place: {{ $value }} in review as {{ $labels.reason }}"

      - alert: SekaliReviewQueueWaiting
        expr: sum(max by (reason) (sekali_review_queue)) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The review queue has not been empty for an hour, and holds {{ $value }}"

      - alert: SekaliWorkOverdue
        expr: max(sekali_overdue_operations_oldest_seconds) > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: An operation's next step is {{ $value | humanizeDuration }} late

      - alert: SekaliPollsLate
        expr: max(sekali_late_polls_oldest_seconds) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A poll is {{ $value | humanizeDuration }} late, so a lost callback would be noticed late

      - alert: SekaliCallbacksWaiting
        expr: max(sekali_callback_backlog_oldest_seconds) > 60
        for: 1m
        labels: {severity: page}
        annotations:
          summary: A stored callback has waited {{ $value | humanizeDuration }} to be confirmed

      - alert: SekaliCallbacksRefused
        expr: sum(rate(sekali_http_requests_total{route="POST /callbacks/:account", code=~"4.."}[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Callbacks keep being refused

      - alert: SekaliGatewayFailing
        expr: |
          sum by (gateway) (rate(sekali_gateway_calls_total{call!="close", outcome=~"unknown|not_sent|shed"}[5m]))
            / sum by (gateway) (rate(sekali_gateway_calls_total{call!="close"}[5m])) > 0.1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.gateway }} get no usable answer"

      - alert: SekaliAccountRefused
        expr: max(sekali_refused_accounts) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Gateways refuse {{ $value }} of the accounts; `sekali gateway list` says which, and why"

      - alert: SekaliGatewaySlow
        expr: histogram_quantile(0.95, sum by (gateway, le) (rate(sekali_gateway_call_duration_seconds_bucket{call="send"}[5m]))) > 10
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One send in twenty to {{ $labels.gateway }} takes over {{ $value | humanizeDuration }}"

      - alert: SekaliWebhooksLate
        expr: max by (lane) (sekali_webhook_backlog_oldest_seconds) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "A webhook in the {{ $labels.lane }} lane is {{ $value | humanizeDuration }} late"

      - alert: SekaliAPIErrors
        expr: sum(rate(sekali_http_requests_total{code=~"5.."}[5m])) / sum(rate(sekali_http_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in a server error"
