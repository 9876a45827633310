# A setting for each value that the examples leave alone, so that every branch of the templates is rendered.
image:
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: pull}]
watch: {hpas: true, kinds: ["@workloads", cm], namespaces: [shop, driftwarden]}
revert: {enabled: true, kinds: [svc, hpa, deploy], namespaces: [shop]}
intent:
  helm: true
  profiles: {notes.txt: A file of any name is mounted.}
manifests:
  configMaps: [first, second.part]
  gitSync:
    enabled: true
    image: git-sync:v4.7.1
    repo: https://git.example.com/platform/manifests.git
    httpsSecret: git-credentials
    extraArgs: [--depth=2]
config:
  mode: "off"
  cluster_mode: dry-run
  max_mode: dry-run
  namespaces: {"team-*": revert, shop: audit}
  watch: {selector: "tier!=batch", stale_after: 90s}
  audit:
    heal_deadline: 2m
    settle: 30s
    annotation_prefixes: [example.com/]
    extra_annotation_prefixes: [example.org/]
    label_prefixes: [example.com/]
    extra_label_prefixes: [example.org/]
    default_ignores: false
    show_free_text: true
  revert:
    delay: 250ms
    max_age: 7d
    max_per_minute: 60
    applies: true
    deployers: [ci]
    extra_deployers: [argocd-prod]
    editors: [k9s]
    extra_editors: [portal]
    fight_limit: 5
  leader: {lease_duration: 30s}
  ignore:
    - kind: Service
      namespace: shop
      name: web-*
      fields: ['spec.selector["track"]']
      managers: [rollouts]
      reason: A "canary" <moves> it
      until: "2099-01-01T00:00:00Z"
      report: true
    - {kind: HorizontalPodAutoscaler, selector: tier=web, fields: [spec.maxReplicas], value: 20, reason: Sale}
    - {fields: [spec.trafficDistribution], absent: true, reason: Removed on purpose}
    - {fields: [spec.selector], value: {app: web}, reason: A table as the value}
logFormat: text
rbac:
  builtInOwners: false
  extraOwners: [{apiGroups: [example.com], resources: [databases]}]
serviceAccount: {name: warden, annotations: {example.com/role: reader}}
monitoring:
  cluster: prod
  serviceMonitor: {enabled: true, interval: 1m}
  alerts:
    enabled: true
    grafanaUrl: https://grafana.example.com/
    runbookUrl: https://wiki.example.com/runbook
    extraLabels: {team: platform}
    disabled: [DriftwardenLongPause]
    overrides: {DriftwardenChangeReverted: {labels: {severity: critical}}}
  dashboards: {enabled: true, namespace: shop, annotations: {grafana_folder: Drift}}
networkPolicy:
  enabled: true
  metricsFrom: []
  apiServer: {cidrs: [192.0.2.1/32]}
  extraEgress: [{ports: [{port: 3128}]}]
replicas: 1
fullnameOverride: warden
podLabels: {team: platform}
podAnnotations: {example.com/note: kept}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: platform}}}
extraEnv: [{name: RUST_LOG, value: debug}]
