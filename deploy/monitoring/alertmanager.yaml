# An example route. Put the `routes` entry under your own top route, and give the two receivers your pager and chat.
route:
  receiver: default
  routes:
    - matchers: ['alertname =~ "Driftwarden.*"']
      receiver: driftwarden-chat
      # One message for all that a script changed in a namespace.
      group_by: [alertname, cluster, namespace]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 12h
      routes:
        - matchers: ['severity = "critical"']
          receiver: driftwarden-pager

inhibit_rules:
  # These say more about an object than that its drift persists.
  - source_matchers: ['alertname =~ "Driftwarden(ServiceExposed|ObjectMissing|ReconcileGap|Revert.*)"']
    target_matchers: ['alertname = "DriftwardenDriftPersists"']
    equal: [cluster, kind, namespace, name]

receivers:
  - name: default
  - name: driftwarden-chat
    webhook_configs:
      - url: http://127.0.0.1:5001/chat
        # A revert is over when it is announced, so its "resolved" would only be noise.
        send_resolved: false
  - name: driftwarden-pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
