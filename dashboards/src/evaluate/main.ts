// Prints, as JSON, what every panel shows at its dashboard's default time range. The tests compare that with what they did.
//
// node dist/evaluate/main.js PROMETHEUS_URL UNIX_SECONDS [VARIABLE=VALUE]...

import { dashboards } from '../dashboards.js';
import { grafana } from './grafana.js';
import { evaluatePanel, type Shown } from './panel.js';
import { fillIn, overRange } from './prometheus.js';

const [prometheus = '', seconds = '', ...settings] = process.argv.slice(2);
const variables = { cluster: '.*', namespace: '.*', ...Object.fromEntries(settings.map((setting) => setting.split('='))) };

// Grafana takes the time range, and words a time, by the clock.
Date.now = () => Number(seconds) * 1000;

const shown: Record<string, Record<string, Shown>> = {};
for (const { uid = '', time, panels = [], annotations } of dashboards) {
  const context = { prometheus, variables, range: grafana.rangeUtil.convertRawToRange({ from: time?.from ?? '', to: 'now' }) };
  const own: Record<string, Shown> = {};
  for (const panel of panels) {
    own[panel.title ?? ''] = await evaluatePanel(panel, context);
  }
  for (const annotation of annotations?.list ?? []) {
    const { name, expr, step, textFormat } = annotation as unknown as Record<'name' | 'expr' | 'step' | 'textFormat', string>;
    const marks = await overRange(context, expr, undefined, step);
    own[`Annotation: ${name}`] = { lines: marks.map(({ labels }) => fillIn(textFormat, labels)) };
  }
  shown[uid] = own;
}
console.log(JSON.stringify(shown));
