#!/usr/bin/env bash
# Rewrites what is generated: the dashboards' JSON from dashboards/src, and deploy/kustomize's manifests from the chart.
# `make test` fails when either is out of date.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

make --no-print-directory dashboards
helm=$(scripts/tools.sh helm4)
out=deploy/kustomize
everything=(--values deploy/helm/examples/revert.yaml --values deploy/helm/examples/kube-prometheus-stack.yaml
  --set networkPolicy.enabled=true)

# show TEMPLATE [HELM FLAG]...
show() {
  local template=$1
  shift
  "$helm" template driftwarden deploy/helm/driftwarden --namespace driftwarden --kube-version 1.34.0 \
    --show-only "templates/$template.yaml" "$@"
}

# manifests FOLDER TEMPLATE...: without what only Helm has a use for.
manifests() {
  local folder=$1 template
  shift
  {
    echo "# Generated from the chart by scripts/generate-deploy.sh. Change it with a patch in your overlay."
    for template in "$@"; do show "$template" "${everything[@]}"; done |
      grep -v -e '^# Source: ' -e 'managed-by: Helm$' -e 'helm.sh/chart: ' -e 'checksum/config: ' -e '^$'
  } >"$out/$folder/manifests.yaml"
}

# config FOLDER [HELM FLAG]...
config() {
  local folder=$1
  shift
  {
    echo "# Generated from the chart by scripts/generate-deploy.sh. Copy it into your overlay to change it."
    show config "$@" | sed -e '1,/config.toml: |/d' -e 's/^    //' | perl -0pe 's/\n+\z/\n/'
  } >"$out/$folder/config.toml"
}

manifests base serviceaccount rbac/{audit,leader,owners,status,view} deployment service poddisruptionbudget
for role in hpas helm-releases revert-services revert-hpas; do
  manifests "components/$role" "rbac/$role"
done
manifests components/network-policy networkpolicy
manifests components/monitoring servicemonitor prometheusrule
config base
config overlays/full "${everything[@]}"
