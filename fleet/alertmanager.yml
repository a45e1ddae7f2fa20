# One notification names all the robots that share a fault, so that a bad release or a
# site's outage is one page and not thousands. Put your own receivers in place of these.
route:
  receiver: tickets
  group_by: [alertname, property]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: [severity="critical"]
      receiver: pager
    - matchers: [severity="info"]
      receiver: nobody

inhibit_rules:
  # Until a monitor has attached, its blindness is no news.
  - source_matchers: [alertname="RosmonNotAttached"]
    target_matchers: [alertname=~"RosmonBlind|RosmonUnchecked"]
    equal: [instance]
  # A property that waits for a missing topic is blind for that very reason.
  - source_matchers: [alertname="RosmonUnchecked"]
    target_matchers: [alertname="RosmonBlind"]
    equal: [instance, property]

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
  - name: tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/tickets
  - name: nobody
