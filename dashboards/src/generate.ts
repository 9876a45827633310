// Writes the dashboards as JSON, or with --check fails if what is committed differs from its source.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { health } from './health.js';
import { overview } from './overview.js';
import { reconciliation } from './reconciliation.js';

// A chart cannot read files outside itself, so it gets a copy.
const FOLDERS = ['../', '../../deploy/helm/driftwarden/files/dashboards/'].map((path) => new URL(path, import.meta.url));
const check = process.argv.includes('--check');

for (const folder of FOLDERS) {
  for (const dashboard of [overview, reconciliation, health]) {
    const file = new URL(`${dashboard.uid}.json`, folder);
    const json = `${JSON.stringify(dashboard, null, 2)}\n`;
    if (!check) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(file, json);
    } else if (!existsSync(file) || readFileSync(file, 'utf8') !== json) {
      console.error(`${fileURLToPath(file)} differs from dashboards/src: run scripts/generate-deploy.sh`);
      process.exitCode = 1;
    }
  }
}
