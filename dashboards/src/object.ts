import { dashboard } from './dashboard.js';
import { counts, stat, zeroIsGood } from './panels.js';
import { OBJECT, ofObject, orZero, revertTimes } from './promql.js';
import { driftedFields, exposures, firingAlerts, holds, notReporting, pauses, reverts, undeclared } from './shared.js';

function fields(metric: string): string {
  return `group by (${OBJECT}, field) (${ofObject(metric)})`;
}

const totals = [
  notReporting,
  stat({
    title: 'Drifted fields',
    description: 'Fields that differ from what was declared for them.',
    expr: orZero(`count(${fields('drifted')})`),
    unit: 'short',
    steps: zeroIsGood('orange'),
  }),
  stat({
    title: 'Exposing fields',
    description: 'Fields through which it is reached from further away than anything declares.',
    expr: orZero(`count(${fields('exposure_start_timestamp_seconds')})`),
    unit: 'short',
    steps: zeroIsGood('red'),
  }),
  stat({
    title: 'Reverted',
    description: 'Its reverts in the selected time range.',
    expr: orZero(`count(group by (${OBJECT}, at) (${revertTimes(ofObject)}))`),
    unit: 'short',
  }),
];

const history = [
  counts({
    title: 'When each field was drifted',
    description: 'Drift that ended between two scrapes is only in the log and the Events.',
    expr: `count by (field) (${fields('drifted')})`,
    by: 'field',
  }),
  counts({
    title: 'When each field exposed it',
    description: 'An exposure that ended between two scrapes, or that a deploy declared, is only in the log.',
    expr: `count by (field) (${fields('exposure_start_timestamp_seconds')})`,
    by: 'field',
  }),
];

export const object = dashboard({
  name: 'object',
  description: 'One audited object. A name in any table leads here, as does the link in an alert.',
  from: 'now-3h',
  scope: ofObject,
  variables: [
    { type: 'textbox', name: 'kind', label: 'Kind', query: 'Service' },
    { type: 'textbox', name: 'name', label: 'Name', query: '' },
  ],
  rows: [
    { height: 4, panels: totals },
    { height: 5, panels: [driftedFields(ofObject)] },
    { height: 5, panels: [exposures(ofObject)] },
    { height: 7, panels: history },
    { height: 5, panels: [firingAlerts(ofObject)] },
    { height: 7, panels: [reverts(ofObject)] },
    { height: 4, panels: [holds(ofObject), pauses(ofObject)] },
    { height: 4, panels: [undeclared(ofObject)] },
  ],
});
