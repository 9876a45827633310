{{/* `once` makes the init container, so that the daemon never starts on an empty checkout. */}}
{{- define "driftwarden.gitSync" -}}
{{- $git := .root.Values.manifests.gitSync -}}
name: {{ ternary "git-clone" "git-sync" .once }}
image: {{ $git.image | quote }}
args:
  - {{ printf "--repo=%s" $git.repo | quote }}
  - {{ printf "--ref=%s" $git.ref | quote }}
  - --root=/manifests/git
  - --link=current
  {{- if .once }}
  - --one-time
  {{- else }}
  - --period={{ $git.period }}
  {{- /* A crashing sidecar would make the pod unready whenever the Git host is down. */}}
  - --max-failures=-1
  {{- /* The daemon may be part-way through the previous checkout when the link moves. */}}
  - --stale-worktree-timeout=1m
  {{- end }}
  {{- range $git.extraArgs }}
  - {{ quote . }}
  {{- end }}
env:
  - {name: HOME, value: /tmp}
  {{- with $git.httpsSecret }}
  - name: GITSYNC_USERNAME
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}
  - name: GITSYNC_PASSWORD
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}
  {{- end }}
securityContext:
  {{- toYaml .root.Values.securityContext | nindent 2 }}
  {{- if and $git.sshSecret .root.Values.podSecurityContext.runAsUser }}
  {{- /* ssh refuses a user who is not in /etc/passwd, and this is the one in git-sync's image. */}}
  runAsUser: 65533
  {{- end }}
resources:
  {{- toYaml $git.resources | nindent 2 }}
volumeMounts:
  - {name: git, mountPath: /manifests/git}
  - {name: git-tmp, mountPath: /tmp}
  {{- if $git.sshSecret }}
  - {name: git-ssh, mountPath: /etc/git-secret, readOnly: true}
  {{- end }}
{{- end }}
