#!/usr/bin/env bash
# A stand-in for the KubeBlocks 0.9 operator, for scripts/demo.sh. It creates a Service for each Component in the
# namespace `db`. Like the real one, it then restores a Service's type only if the definition names one.
set -euo pipefail

# read_field KIND/NAME JSONPATH
read_field() {
  kubectl -n db get "$1" -o "jsonpath={$2}"
}

create_service() {
  local labels="{app.kubernetes.io/managed-by: kubeblocks,
      app.kubernetes.io/instance: $1, apps.kubeblocks.io/component-name: $1}"
  kubectl -n db create --field-manager kubeblocks --validate=false -f - <<SERVICE
apiVersion: v1
kind: Service
metadata:
  name: $1
  labels: $labels
  ownerReferences:
    - apiVersion: apps.kubeblocks.io/v1alpha1
      kind: Component
      name: $1
      uid: $(read_field "component/$1" .metadata.uid)
      controller: true
spec:
  selector: $labels
  ports: $(read_field "componentdefinition/$1" '.spec.services[0].spec.ports')
SERVICE
}

for name in $(read_field components '.items[*].metadata.name'); do
  create_service "$name"
done

kubectl -n db get services --watch -l app.kubernetes.io/managed-by=kubeblocks \
  -o 'jsonpath={.metadata.name} {.spec.type}{"\n"}' |
  while read -r name type; do
    declared=$(read_field "componentdefinition/$name" '.spec.services[0].spec.type')
    if [ "${declared:-$type}" != "$type" ]; then
      kubectl -n db patch "service/$name" --field-manager kubeblocks -p "{\"spec\": {\"type\": \"$declared\"}}"
    fi
    echo "reconciled $name"
  done
