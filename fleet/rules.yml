groups:
  - name: rosmon
    rules:
      # Most counts are zero, and the look back below need not read those.
      - record: rosmon:violations
        expr: rosmon_violations_total > 0

      # 1 for each property with an open episode, or a violation in the last 5 minutes.
      # increase() would miss a first violation that comes before the series' first scrape,
      # and one from a time when the robot was out of reach. After a restart the count may
      # be back at its old value, but the steps will have fallen.
      - record: rosmon:violating
        expr: |
          rosmon_property_info and on (instance, property) (
              rosmon_open_episodes > 0
            or
              rosmon:violations unless rosmon:violations == last_over_time(rosmon:violations[1h] offset 5m)
            or
              rosmon:violations and resets(rosmon_steps_total[5m]) > 0
          )

      # Its severity is the property's own. A mute's violations are past once it has been over for
      # 5 minutes, and until then only an open episode counts.
      - alert: RosmonViolation
        expr: |
          rosmon:violating unless on (instance, property) (
              rosmon_property_muted == 1
            or
              max_over_time(rosmon_property_muted[6m]) == 1 unless rosmon_open_episodes > 0
          )
        annotations:
          summary: "{{ $labels.instance }} violates {{ $labels.property }}"

      - alert: RosmonDown
        expr: up{job="rosmon"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "The monitor of {{ $labels.instance }} is down, stuck or out of reach"

      - alert: RosmonBlind
        expr: rosmon_property_blind == 1 unless on (instance, property) rosmon_property_info{severity="info"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.property }} can't be checked on {{ $labels.instance }}"

      # A topic that is there but silent, as on a parked robot, does not count.
      - alert: RosmonUnchecked
        expr: rosmon_property_missing == 1 unless on (instance, property) rosmon_property_info{severity="info"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.property }} needs something that {{ $labels.instance }} lacks"

      - alert: RosmonNotAttached
        expr: rosmon_ready == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The monitor of {{ $labels.instance }} has not attached to its graph"

      - alert: RosmonLosingPackets
        expr: increase(rosmon_packets_lost_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The monitor of {{ $labels.instance }} lost packets, and may have missed a violation"

      - alert: RosmonNotRecording
        expr: rosmon_storage_failing == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "The monitor of {{ $labels.instance }} can't write its {{ $labels.output }}"

      - alert: RosmonLosingHandlers
        expr: increase(rosmon_handlers_dropped_total[5m]) + increase(rosmon_handlers_failed_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A handler on {{ $labels.instance }} was dropped or failed"

      - alert: RosmonUnheard
        expr: rosmon_target_unheard == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "A handler on {{ $labels.instance }} would reach nobody on {{ $labels.name }}"

      # A monitor that its service restarts between scrapes never looks down.
      - alert: RosmonRestarting
        expr: resets(rosmon_cpu_seconds_total[30m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: "The monitor of {{ $labels.instance }} keeps restarting"

      - alert: RosmonNoRobots
        expr: absent(up{job="rosmon"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no robot to watch
