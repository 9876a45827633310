{{- $git := .Values.manifests.gitSync }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "driftwarden.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "driftwarden.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "driftwarden.selectorLabels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        kubectl.kubernetes.io/default-container: driftwarden
        checksum/config: {{ include "driftwarden.restartChecksum" . | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "driftwarden.serviceAccount" . }}
      {{- /* The token is projected by hand so that git-sync, which talks to the outside, never holds it. */}}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "driftwarden.selectorLabels" . | nindent 20 }}
      {{- end }}
      {{- if $git.enabled }}
      initContainers:
        - {{ include "driftwarden.gitSync" (dict "root" . "once" true) | indent 10 | trim }}
      {{- end }}
      containers:
        - name: driftwarden
          image: {{ include "driftwarden.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --config=/etc/driftwarden/config.toml
            - --log-format={{ .Values.logFormat }}
            {{- with .Values.manifests.defaultNamespace }}
            - -n
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9464, protocol: TCP}
          {{- /* Liveness leaves the API server out of it: a restart would not mend an outage there. */}}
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
            {{- toYaml .Values.securityContext | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: config, mountPath: /etc/driftwarden, readOnly: true}
            {{- if .Values.intent.profiles }}
            - {name: profiles, mountPath: /etc/driftwarden-profiles, readOnly: true}
            {{- end }}
            {{- range $index, $name := .Values.manifests.configMaps }}
            - {name: manifests-{{ $index }}, mountPath: /manifests/configmaps/{{ $name }}, readOnly: true}
            {{- end }}
            {{- if $git.enabled }}
            - {name: git, mountPath: /manifests/git, readOnly: true}
        - {{ include "driftwarden.gitSync" (dict "root" . "once" false) | indent 10 | trim }}
            {{- end }}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
        - name: config
          configMap: {name: {{ include "driftwarden.fullname" . }}-config}
        {{- if .Values.intent.profiles }}
        - name: profiles
          configMap: {name: {{ include "driftwarden.fullname" . }}-profiles}
        {{- end }}
        {{- range $index, $name := .Values.manifests.configMaps }}
        - name: manifests-{{ $index }}
          configMap: {name: {{ quote $name }}}
        {{- end }}
        {{- if $git.enabled }}
        - {name: git, emptyDir: {}}
        - {name: git-tmp, emptyDir: {}}
        {{- with $git.sshSecret }}
        - name: git-ssh
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- end }}
