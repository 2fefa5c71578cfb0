# Each rule of alerts.yml, at a time when it must be quiet and at one when it must fire.

rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="starwheel"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: StarwheelDown, eval_time: 12m}
      - alertname: StarwheelDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: starwheel}
            exp_annotations: {summary: "Starwheel does not answer, so its jobs may not be running."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_healthy', values: 1x5 0 1x4 0x10}
    alert_rule_test:
      - {alertname: StarwheelUnhealthy, eval_time: 7m}
      - alertname: StarwheelUnhealthy
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A job cannot run. The dashboard says why."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_runs_unresolved', values: 0x5 1x10}
    alert_rule_test:
      - {alertname: StarwheelOutcomeUnknown, eval_time: 8m}
      - alertname: StarwheelOutcomeUnknown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A call may or may not have landed. Find out, and resolve it."}

  # The very first failure
  - interval: 1m
    input_series:
      - {series: 'starwheel_runs_total{outcome="failed"}', values: 0x5 1x30}
      - {series: 'starwheel_runs_total{outcome="succeeded"}', values: 0+1x35}
    alert_rule_test:
      - {alertname: StarwheelRunsInTrouble, eval_time: 30m}
      - alertname: StarwheelRunsInTrouble
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: failed}
            exp_annotations: {summary: "Runs have ended as failed."}

  # Times that were missed while it was down
  - interval: 1m
    input_series:
      - {series: 'starwheel_runs_total{outcome="missed"}', values: 4x30}
      - {series: 'process_start_time_seconds', values: 0x30}
    alert_rule_test:
      - {alertname: StarwheelRunsInTrouble, eval_time: 20m}
      - alertname: StarwheelRunsInTrouble
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: missed}
            exp_annotations: {summary: "Runs have ended as missed."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_run_lateness_seconds_bucket{le="1.0"}', values: 0+10x20 200x40}
      - {series: 'starwheel_run_lateness_seconds_bucket{le="5.0"}', values: 0+10x60}
      - {series: 'starwheel_run_lateness_seconds_bucket{le="+Inf"}', values: 0+10x60}
    alert_rule_test:
      - {alertname: StarwheelRunsLate, eval_time: 20m}
      - alertname: StarwheelRunsLate
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One run in ten starts more than a second late."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_calls_waiting{network="mainnet"}', values: 2x20}
    alert_rule_test:
      - {alertname: StarwheelCallsWaiting, eval_time: 9m}
      - alertname: StarwheelCallsWaiting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, network: mainnet}
            exp_annotations: {summary: "Calls on mainnet are held back."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_rpc_errors_total{network="mainnet", kind="http"}', values: 0 9x20 9+2x20}
    alert_rule_test:
      - {alertname: StarwheelRpcErrors, eval_time: 15m}
      - alertname: StarwheelRpcErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, network: mainnet}
            exp_annotations: {summary: "Requests to the RPC servers of mainnet keep failing."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_key_short_of_funds{key="payer", network="mainnet"}', values: 0x10 1x10}
    alert_rule_test:
      - {alertname: StarwheelKeyShortOfFunds, eval_time: 10m}
      - alertname: StarwheelKeyShortOfFunds
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, key: payer, network: mainnet}
            exp_annotations: {summary: "payer is short of lumens or of budget on mainnet."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_alert_destinations_failing', values: 1x20}
    alert_rule_test:
      - {alertname: StarwheelCannotAlert, eval_time: 9m}
      - alertname: StarwheelCannotAlert
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Starwheel's own alerts or its heartbeat do not get through."}

  - interval: 1m
    input_series:
      - {series: 'starwheel_job_last_success_timestamp_seconds{name="Daily snapshot"}', values: 0x1600}
    alert_rule_test:
      - {alertname: StarwheelJobOverdue, eval_time: 24h}
      - alertname: StarwheelJobOverdue
        eval_time: 26h
        exp_alerts:
          - exp_labels: {severity: critical, name: Daily snapshot}
            exp_annotations: {summary: "Daily snapshot has not succeeded for more than a day."}
