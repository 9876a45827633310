// Writes the dashboards and the alert rules, or with --check fails if what is committed differs from its source.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Dashboard } from '@grafana/schema';
import { daemonAlerts } from './alerts/daemon.js';
import { objectAlerts } from './alerts/objects.js';
import { ruleFile } from './alerts/rule.js';
import { dashboards } from './dashboards.js';
import { history } from './history.js';

const CHART = '../../deploy/helm/driftwarden/files/';

/** One panel to a line. Indented in full, they would pass the 256 KiB that `kubectl apply` can keep of a ConfigMap. */
function toJson({ panels = [], ...rest }: Dashboard): string {
  const lines = panels.map((panel) => `    ${JSON.stringify(panel)}`).join(',\n');
  return `${JSON.stringify(rest, null, 2).slice(0, -2)},\n  "panels": [\n${lines}\n  ]\n}\n`;
}

const files = new Map([[`${CHART}alerts.yaml`, ruleFile({ 'driftwarden-drift': objectAlerts, 'driftwarden-health': daemonAlerts })]]);
// A chart cannot read files outside itself, so it gets a copy.
for (const folder of ['../', `${CHART}dashboards/`]) {
  for (const dashboard of dashboards) {
    files.set(`${folder}${dashboard.uid}.json`, toJson(dashboard));
  }
  files.set(`${folder}postgres/${history.uid}.json`, toJson(history));
}

for (const [path, text] of files) {
  const file = new URL(path, import.meta.url);
  if (!process.argv.includes('--check')) {
    mkdirSync(new URL('.', file), { recursive: true });
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${fileURLToPath(file)} differs from dashboards/src: run scripts/generate-deploy.sh`);
    process.exitCode = 1;
  }
}
