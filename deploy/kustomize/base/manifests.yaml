# Generated from the chart by scripts/generate-deploy.sh. Change it with a patch in your overlay.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:audit
rules:
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - driftwarden-pauses
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - driftwarden.io
    resources:
    - baselines
    - drifts
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - delete
  - apiGroups:
    - driftwarden.io
    resources:
    - historyentries
    verbs:
    - get
    - list
    - create
    - update
    - delete
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:audit
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:audit"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:leader
  namespace: driftwarden
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - driftwarden
    resources:
    - leases
    verbs:
    - get
    - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:leader
  namespace: driftwarden
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "driftwarden:driftwarden:leader"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:owners
rules:
  - apiGroups:
    - apps.kubeblocks.io
    resources:
    - clusters
    - components
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - workloads.kubeblocks.io
    resources:
    - instancesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - nifi.konpyutaika.com
    resources:
    - nificlusters
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - installation.mattermost.com
    resources:
    - mattermosts
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - listeners.stackable.tech
    resources:
    - listeners
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gateways
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - gateway.nginx.org
    resources:
    - nginxproxies
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:owner-classes
rules:
  - apiGroups:
    - apps.kubeblocks.io
    resources:
    - clusterdefinitions
    - componentdefinitions
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - listeners.stackable.tech
    resources:
    - listenerclasses
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gatewayclasses
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:owners
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:owners"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:owner-classes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:owner-classes"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:status
rules:
  - apiGroups:
    - driftwarden.io
    resourceNames:
    - driftwarden.driftwarden
    resources:
    - daemons
    verbs:
    - create
    - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "driftwarden:driftwarden:status-readers"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
rules:
  - apiGroups: [driftwarden.io]
    resources: [daemons]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: driftwarden
    app.kubernetes.io/name: driftwarden
  name: driftwarden:driftwarden:status
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:status"
subjects:
  - kind: ServiceAccount
    name: driftwarden
    namespace: "driftwarden"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "driftwarden:driftwarden:status-readers"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "driftwarden:driftwarden:status-readers"
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "driftwarden:driftwarden:view"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [driftwarden.io]
    resources: [baselines, daemons, drifts, historyentries]
    verbs: [get, list, watch]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: driftwarden
      app.kubernetes.io/instance: "driftwarden"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: driftwarden
        app.kubernetes.io/instance: "driftwarden"
      annotations:
        kubectl.kubernetes.io/default-container: driftwarden
    spec:
      serviceAccountName: driftwarden
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: driftwarden
                    app.kubernetes.io/instance: "driftwarden"
      containers:
        - name: driftwarden
          image: "driftwarden:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --config=/etc/driftwarden/config.toml
            - --allow-broken-manifests
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: metrics, containerPort: 9464, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 64Mi
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: config, mountPath: /etc/driftwarden, readOnly: true}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
        - name: config
          configMap: {name: driftwarden-config}
---
apiVersion: v1
kind: Service
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
  ports:
    - {name: metrics, port: 9464, targetPort: metrics, protocol: TCP}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: driftwarden
  namespace: "driftwarden"
  labels:
    app.kubernetes.io/name: driftwarden
    app.kubernetes.io/instance: "driftwarden"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: driftwarden
      app.kubernetes.io/instance: "driftwarden"
