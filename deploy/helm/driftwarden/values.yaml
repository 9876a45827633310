# With these defaults driftwarden audits every Service in the cluster. It cannot write one, read a Secret or see an HPA.

image:
  # No image is published. Build the Dockerfile, push it to your registry and name it here.
  repository: driftwarden
  # Defaults to the chart's appVersion.
  tag: ""
  # "sha256:..."; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

watch:
  # Audit HorizontalPodAutoscalers too. Off, no role mentions them.
  hpas: false
  # Further kinds beside Services, such as ["@workloads", NetworkPolicy, widgets.example.com]. docs/kinds.md has the presets.
  kinds: []
  # Exact names, each of which must exist. Empty means the whole cluster; with names, the rights come from Roles.
  namespaces: []

revert:
  # Grants the right to write what is watched. Nothing is reverted until a namespace is also put in mode `revert`.
  enabled: false
  # Which of the watched kinds may be reverted. Empty means Services and HPAs.
  kinds: []
  # Grants that right in these namespaces alone. Empty means wherever driftwarden watches.
  namespaces: []

intent:
  # Read Helm releases. They are Secrets, so this grants list and watch on every Secret in the watched namespaces.
  helm: false
  # Further profiles, as file name: content.
  profiles: {}

manifests:
  # The namespace of manifests that name none.
  defaultNamespace: ""
  # ConfigMaps in the release's namespace whose keys are manifest files.
  configMaps: []
  gitSync:
    enabled: false
    # Required: a git-sync v4 image from a registry that you trust.
    image: ""
    repo: ""
    ref: HEAD
    # Files or folders inside the repository. They must hold plain manifests, not templates.
    paths: ["."]
    period: 30s
    # A Secret with the keys `username` and `password`.
    httpsSecret: ""
    # A Secret with the keys `ssh` and `known_hosts`.
    sshSecret: ""
    extraArgs: []
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 256Mi}

# A validating webhook that allows everything. It names the user of each change, and warns an editor of a revert.
webhook:
  enabled: false
  # An issuerRef of cert-manager, such as {kind: ClusterIssuer, name: internal}. Without one, the chart makes a
  # certificate that lasts ten years, and a new one at each upgrade.
  certManagerIssuer: {}
  # For an API server that cannot reach Services: an https URL that leads to port 9443 of the pods, ending in /review.
  url: ""

# Keeps the history for good. Also set config.cluster, which tells this cluster's entries from others.
postgres:
  # A Secret whose key `url` is like postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full. Its other keys are
  # mounted too, so `&sslrootcert=/etc/driftwarden-postgres/ca.crt` finds the key `ca.crt`.
  urlSecret: ""
  # What the network policy lets out.
  port: 5432

# The daemon's own configuration, under the keys of config.example.toml. The keys that follow from the values above
# are set by the chart and refused here. Quote the mode "off": YAML reads a bare off as false.
config:
  mode: audit
  # cluster: prod
  # max_mode: revert
  # namespaces: {"team-*": dry-run}
  # audit: {extra_annotation_prefixes: [lb.example.com/]}
  # revert: {delay: 10s, max_pause: 8h, extra_deployers: [argocd-prod], extra_editors: [portal]}
  # history: {retention: 90d, max_per_namespace: 500}
  # window:
  #   - {namespaces: ["shop-*"], schedule: "0 22 * * FRI", duration: 4h, time_zone: Europe/Berlin, reason: Maintenance}
  # exposure:
  #   - {annotation: lb.example.com/zone, values: [private], effect: internal}
  # ignore:
  #   - {kind: Service, namespace: chat, fields: [spec.type], reason: Exposed for the office network}

logFormat: json

rbac:
  create: true
  # false makes nothing cluster-scoped. It needs watch.namespaces, and gives up
  # the `view` role's access to drift objects, the profiles that read a cluster-scoped class or definition, and the
  # Daemon object that `driftwarden status` and the other commands read.
  clusterRoles: true
  # Let the built-in `view` role, and so `edit` and `admin`, read driftwarden's own objects.
  aggregateToView: true
  # The groups that may read the Daemon object, and so `config`. It is cluster-scoped, so a role in a namespace does not
  # reach it, and the commands of whoever cannot read it use the default settings.
  statusReaders: ["system:authenticated"]
  # Read the custom resources that the built-in profiles describe.
  builtInOwners: true
  # Further owner kinds to read, such as {apiGroups: [example.com], resources: [databases]}.
  extraOwners: []

serviceAccount:
  create: true
  name: ""
  annotations: {}

monitoring:
  # Added as the label `cluster` to every series and alert. Leave it empty if Prometheus has it as an external label.
  cluster: ""
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
    # Where your Grafana is, and where you publish docs/runbook.md. Without them the links in an alert are only paths.
    grafanaUrl: ""
    runbookUrl: ""
    # Added to every alert, for routing.
    extraLabels: {}
    # Names of alerts to leave out.
    disabled: []
    # By alert name, merged into the rule: {DriftwardenChangeReverted: {labels: {severity: critical}}}.
    overrides: {}
  dashboards:
    enabled: false
    # Defaults to the release's namespace.
    namespace: ""
    # What Grafana's sidecar selects by.
    labels:
      grafana_dashboard: "1"
    annotations: {}

networkPolicy:
  enabled: false
  # Who may scrape. Empty means anybody.
  metricsFrom:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus
  # Where the API server's calls of the webhook come from, such as [{ipBlock: {cidr: 10.0.0.0/28}}]. Empty means anywhere.
  webhookFrom: []
  apiServer:
    # The addresses in `kubectl get endpointslices -n default kubernetes`. Empty means any address on these ports.
    cidrs: []
    ports: [443, 6443]
  # Open only with git-sync.
  gitPorts: [22, 443]
  extraEgress: []

# One leads, the others stand by with warm caches.
replicas: 2

podDisruptionBudget:
  enabled: true

# The requests suit 12,000 objects, and the limit 50,000. docs/install.md has values for more.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 256Mi}

# Together these meet the `restricted` Pod Security level. On OpenShift set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Empty prefers to keep the replicas on different nodes.
affinity: {}
topologySpreadConstraints: []
extraEnv: []
