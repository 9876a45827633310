// The panels that more than one dashboard has.

import type { Panel } from '@grafana/schema';
import { stat, zeroIsGood } from './panels.js';
import { age, driftAge, inScope, NOT_REPORTING, OBJECT, revertTimes, type Scope } from './promql.js';
import { NAMES, table, VALUES } from './table.js';

const ACTOR = '"Changed by" is a field manager, a name that the client chooses, not a user.';

export const notReporting = stat({
  title: 'Not reporting',
  description:
    'Installations that answered within a day and now have no leader that is ready and on this release. ' +
    'What this dashboard shows of them is missing or out of date.',
  expr: `count(${NOT_REPORTING}) or vector(0)`,
  unit: 'short',
  steps: zeroIsGood('red'),
});

export function firingAlerts(scope: Scope): Panel {
  const firing = (severity: string) =>
    `group by (alertname, severity, ${OBJECT}, field) (${scope('ALERTS', 'alertname=~"Driftwarden.*"', 'alertstate="firing"', severity)})`;
  return table({
    title: 'Firing alerts',
    description: 'The alerts that this data source has evaluated, pages first. The runbook has an entry for each.',
    expr: `${firing('severity="critical"')} * 0 or ${firing('severity!="critical"')}`,
    labels: [...NAMES, 'severity', 'alertname', 'field'],
    unit: 'short',
    empty: 'No alert is firing',
  });
}

export function exposures(scope: Scope): Panel {
  return table({
    title: 'Which Services are exposed',
    description: `Each field through which drift or an undeclared Service is reached from outside the cluster. ${ACTOR}`,
    expr: age(scope('exposure_start_timestamp_seconds'), 'cause, preexisting'),
    labels: [...NAMES, ...VALUES, 'cause', 'preexisting'],
    value: 'For',
    ascending: true,
    unit: 's',
    empty: 'Nothing is exposed',
  });
}

export function driftedFields(scope: Scope): Panel {
  return table({
    title: 'What is drifted now',
    description: `One row for each drifted field. ${ACTOR} \`driftwarden explain\` also shows long values.`,
    expr: driftAge(scope),
    labels: [...NAMES, ...VALUES, 'owner_kind', 'state', 'preexisting'],
    value: 'For',
    ascending: true,
    unit: 's',
    empty: 'Nothing is drifted',
  });
}

export function reverts(scope: Scope): Panel {
  return table({
    title: 'Reverts',
    description: 'Each field that was put back from its actual value to the expected one, in the selected time range.',
    expr: revertTimes(scope),
    labels: [...NAMES, ...VALUES],
    value: 'When',
    unit: 'dateTimeFromNow',
    empty: 'No reverts in this range',
  });
}

export function holds(scope: Scope): Panel {
  return table({
    title: 'Held reverts',
    description: 'Why each of these is not being reverted. The runbook says what to do for each reason.',
    expr: `max by (${OBJECT}, reason) (${scope('revert_held')})`,
    labels: [...NAMES, 'reason'],
    unit: 'short',
    empty: 'Nothing is held',
  });
}

export function pauses(scope: Scope): Panel {
  const ends = 'pause_until_timestamp_seconds';
  return table({
    title: 'Pauses',
    description: 'Where reverts are paused. Detection goes on.',
    expr: `max by (${OBJECT}) (${scope(ends)} or ${inScope(ends, 'kind="Namespace"')}) * 1000`,
    labels: NAMES,
    value: 'Ends',
    unit: 'dateTimeFromNow',
    empty: 'Nothing is paused',
  });
}

export function undeclared(scope: Scope): Panel {
  const created = `max by (${OBJECT}, preexisting) (${scope('undeclared_start_timestamp_seconds')})`;
  return table({
    title: 'Undeclared objects',
    description: 'Made by hand, with no source of intent. They are never reverted. `driftwarden accept` adopts one.',
    expr: `(time() - ${created}) * on (${OBJECT}) group_left (actor, exposed) topk by (${OBJECT}) (1, ${scope('undeclared')})`,
    labels: [...NAMES, 'actor', 'exposed', 'preexisting'],
    value: 'Age',
    ascending: true,
    unit: 's',
    empty: 'Nothing is undeclared',
  });
}
