# For `promtool test rules`: fleet/rules.yml at its own pace, on series with one sample a minute.
rule_files: [../../fleet/rules.yml]
evaluation_interval: 1m

tests:
  - name: a violation alerts for five minutes, or for as long as its episode
    interval: 1m
    input_series:
      - { series: 'rosmon_property_info{instance="healthy", property="p", severity="warning"}', values: 1x30 }
      - { series: 'rosmon_violations_total{instance="healthy", property="p"}', values: 0x30 }
      - { series: 'rosmon_open_episodes{instance="healthy", property="p"}', values: 0x30 }
      - { series: 'rosmon_property_info{instance="new", property="p", severity="warning"}', values: _x10 1x20 }
      - { series: 'rosmon_violations_total{instance="new", property="p"}', values: _x10 1x20 }
      - { series: 'rosmon_property_info{instance="again", property="p", severity="warning"}', values: 1x30 }
      - { series: 'rosmon_violations_total{instance="again", property="p"}', values: 1x9 2x20 }
      - { series: 'rosmon_property_info{instance="restarted", property="p", severity="warning"}', values: 1x30 }
      - { series: 'rosmon_violations_total{instance="restarted", property="p"}', values: 1x30 }
      - { series: 'rosmon_steps_total{instance="restarted", property="p"}', values: 500x9 3+1x20 }
      - { series: 'rosmon_property_info{instance="open", property="p", severity="critical"}', values: 1x30 }
      - { series: 'rosmon_violations_total{instance="open", property="p"}', values: 1x30 }
      - { series: 'rosmon_open_episodes{instance="open", property="p"}', values: 1x30 }
    alert_rule_test:
      - alertname: RosmonViolation
        eval_time: 9m
        exp_alerts:
          - &open
            exp_labels: { instance: open, property: p, severity: critical }
            exp_annotations: { summary: open violates p }
      - alertname: RosmonViolation
        eval_time: 10m
        exp_alerts:
          - *open
          - exp_labels: { instance: new, property: p, severity: warning }
            exp_annotations: { summary: new violates p }
          - exp_labels: { instance: again, property: p, severity: warning }
            exp_annotations: { summary: again violates p }
          - exp_labels: { instance: restarted, property: p, severity: warning }
            exp_annotations: { summary: restarted violates p }
      - { alertname: RosmonViolation, eval_time: 16m, exp_alerts: [*open] }

  - name: what happens during a mute alerts only if it outlasts it
    interval: 1m
    input_series:
      - { series: 'rosmon_property_info{instance="over", property="p", severity="warning"}', values: 1x20 }
      - { series: 'rosmon_violations_total{instance="over", property="p"}', values: 0x4 1x15 }
      - { series: 'rosmon_property_muted{instance="over", property="p"}', values: 1x6 stale }
      - { series: 'rosmon_property_info{instance="open", property="p", severity="warning"}', values: 1x20 }
      - { series: 'rosmon_open_episodes{instance="open", property="p"}', values: 1x20 }
      - { series: 'rosmon_property_muted{instance="open", property="p"}', values: 1x6 stale }
      - { series: 'rosmon_target_unheard{instance="open", action="publish", name="/estop"}', values: 1x20 }
    alert_rule_test:
      - { alertname: RosmonViolation, eval_time: 6m, exp_alerts: [] }
      - alertname: RosmonViolation
        eval_time: 8m
        exp_alerts:
          - exp_labels: { instance: open, property: p, severity: warning }
            exp_annotations: { summary: open violates p }
      - alertname: RosmonUnheard
        eval_time: 2m
        exp_alerts:
          - exp_labels: { instance: open, action: publish, name: /estop, severity: warning }
            exp_annotations: { summary: A handler on open would reach nobody on /estop }

  - name: a robot that comes back in reach alerts only of what it did meanwhile
    interval: 1m
    input_series:
      - { series: 'rosmon_property_info{instance="good", property="p", severity="warning"}', values: 1x9 stale _x19 1x5 }
      - { series: 'rosmon_violations_total{instance="good", property="p"}', values: 4x9 stale _x19 4x5 }
      - { series: 'rosmon_property_info{instance="bad", property="p", severity="warning"}', values: 1x9 stale _x19 1x5 }
      - { series: 'rosmon_violations_total{instance="bad", property="p"}', values: 4x9 stale _x19 5x5 }
    alert_rule_test:
      - alertname: RosmonViolation
        eval_time: 31m
        exp_alerts:
          - exp_labels: { instance: bad, property: p, severity: warning }
            exp_annotations: { summary: bad violates p }

  - name: a monitor's lasting troubles alert, and its passing ones do not
    interval: 1m
    input_series:
      - { series: 'up{job="rosmon", instance="ill"}', values: 1 0x5 }
      - { series: 'up{job="rosmon", instance="well"}', values: 1 1 1 0 0 1 }
      - { series: 'rosmon_property_blind{instance="ill", property="p"}', values: 0 1x5 }
      - { series: 'rosmon_property_blind{instance="well", property="p"}', values: 1 0 1 0 1 }
      - { series: 'rosmon_property_blind{instance="well", property="trivia"}', values: 1x5 }
      - { series: 'rosmon_property_info{instance="well", property="trivia", severity="info"}', values: 1x5 }
      - { series: 'rosmon_property_missing{instance="ill", property="p"}', values: 1x5 }
      - { series: 'rosmon_property_missing{instance="well", property="p"}', values: 1 1 0x3 }
      - { series: 'rosmon_property_missing{instance="well", property="trivia"}', values: 1x5 }
      - { series: 'rosmon_ready{instance="ill"}', values: 0x5 }
      - { series: 'rosmon_ready{instance="well"}', values: 0 1x5 }
      - { series: 'rosmon_packets_lost_total{instance="ill"}', values: 0 0 7x3 }
      - { series: 'rosmon_packets_lost_total{instance="well"}', values: 7x5 }
      - { series: 'rosmon_storage_failing{instance="ill", output="evidence"}', values: 0 1x5 }
      - { series: 'rosmon_storage_failing{instance="well", output="evidence"}', values: 0 1 0x3 }
      - { series: 'rosmon_handlers_dropped_total{instance="ill"}', values: 0x5 }
      - { series: 'rosmon_handlers_failed_total{instance="ill"}', values: 0 0 1x3 }
      - { series: 'rosmon_handlers_dropped_total{instance="well"}', values: 3x5 }
      - { series: 'rosmon_handlers_failed_total{instance="well"}', values: 0x5 }
      - { series: 'rosmon_cpu_seconds_total{instance="ill"}', values: 9 4 3 2 5 }
      - { series: 'rosmon_cpu_seconds_total{instance="well"}', values: 9 1 2 3 4 }
    alert_rule_test:
      - alertname: RosmonDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: rosmon, instance: ill, severity: critical }
            exp_annotations: { summary: "The monitor of ill is down, stuck or out of reach" }
      - alertname: RosmonBlind
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, property: p, severity: warning }
            exp_annotations: { summary: p can't be checked on ill }
      - alertname: RosmonUnchecked
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, property: p, severity: warning }
            exp_annotations: { summary: p needs something that ill lacks }
      - alertname: RosmonNotAttached
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations: { summary: The monitor of ill has not attached to its graph }
      - alertname: RosmonLosingPackets
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations: { summary: "The monitor of ill lost packets, and may have missed a violation" }
      - alertname: RosmonNotRecording
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, output: evidence, severity: warning }
            exp_annotations: { summary: The monitor of ill can't write its evidence }
      - alertname: RosmonLosingHandlers
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations: { summary: A handler on ill was dropped or failed }
      - alertname: RosmonRestarting
        eval_time: 4m
        exp_alerts:
          - exp_labels: { instance: ill, severity: warning }
            exp_annotations: { summary: The monitor of ill keeps restarting }
      - { alertname: RosmonNoRobots, eval_time: 4m, exp_alerts: [] }

  - name: an empty list of robots alerts
    interval: 1m
    alert_rule_test:
      - alertname: RosmonNoRobots
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: rosmon, severity: critical }
            exp_annotations: { summary: Prometheus has no robot to watch }
