# Prometheus's alert rules for Starwheel. After a change: promtool test rules alerts.test.yml

groups:
  - name: starwheel
    rules:
      - alert: StarwheelDown
        expr: up{job="starwheel"} == 0 or absent(up{job="starwheel"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Starwheel does not answer, so its jobs may not be running."}

      - alert: StarwheelUnhealthy
        expr: starwheel_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "A job cannot run. The dashboard says why."}

      - alert: StarwheelOutcomeUnknown
        expr: starwheel_runs_unresolved > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A call may or may not have landed. Find out, and resolve it."}

      # The second half is for the runs that a start records before the first scrape, such as missed ones.
      - alert: StarwheelRunsInTrouble
        expr: >
          increase(starwheel_runs_total{outcome=~"failed|partial|unknown|interrupted|missed|asking"}[15m]) > 0
          or
          starwheel_runs_total{outcome=~"failed|partial|unknown|interrupted|missed|asking"} > 0
          and on (job, instance) time() - process_start_time_seconds < 15 * 60
        labels: {severity: warning}
        annotations: {summary: "Runs have ended as {{ $labels.outcome }}."}

      - alert: StarwheelRunsLate
        expr: histogram_quantile(0.9, rate(starwheel_run_lateness_seconds_bucket[15m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "One run in ten starts more than a second late."}

      - alert: StarwheelCallsWaiting
        expr: starwheel_calls_waiting > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls on {{ $labels.network }} are held back."}

      - alert: StarwheelRpcErrors
        expr: sum without (kind) (increase(starwheel_rpc_errors_total[5m])) > 3
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Requests to the RPC servers of {{ $labels.network }} keep failing."}

      - alert: StarwheelKeyShortOfFunds
        expr: starwheel_key_short_of_funds == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.key }} is short of lumens or of budget on {{ $labels.network }}."}

      - alert: StarwheelCannotAlert
        expr: starwheel_alert_destinations_failing > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Starwheel's own alerts or its heartbeat do not get through."}

      # Copy this for each job that matters, with its name and a little more than its period.
      - alert: StarwheelJobOverdue
        expr: time() - starwheel_job_last_success_timestamp_seconds{name="Daily snapshot"} > 25 * 3600
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.name }} has not succeeded for more than a day."}
