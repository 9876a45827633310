// Loads @grafana/data, which needs a browser from its first line, and whose ES modules only a bundler can read.

import { createRequire } from 'node:module';
import { JSDOM } from 'jsdom';

const { window } = new JSDOM('', { url: 'http://127.0.0.1/' });
for (const name of ['window', 'document', 'navigator'] as const) {
  Object.defineProperty(globalThis, name, { value: window[name] });
}

export const grafana: typeof import('@grafana/data') = createRequire(import.meta.url)('@grafana/data');
