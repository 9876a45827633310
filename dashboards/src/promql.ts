// The PromQL idioms that the dashboards share.

/** The labels that name one object. A replica's own labels are left out, so a failover draws no second row. */
export const OBJECT = 'cluster, kind, namespace, name';
/** Those, and the labels that say what has changed in one field. */
export const CHANGE = `${OBJECT}, field, actor, user, path, expected, actual`;
export const REPLICA = 'cluster, job, instance';

/** Narrows a metric, named without `driftwarden_`, by a dashboard's variables. */
export type Scope = (metric: string, ...matchers: string[]) => string;

/** By the cluster alone, for metrics whose `namespace` is not an audited one. */
export const inCluster: Scope = (metric, ...matchers) => {
  const name = metric === 'ALERTS' ? metric : `driftwarden_${metric}`;
  return `${name}{${['cluster=~"$cluster"', ...matchers].join(', ')}}`;
};
export const inScope: Scope = (metric, ...matchers) => inCluster(metric, 'namespace=~"$namespace"', ...matchers);
/** A cluster-scoped object has no namespace, so a link to it cannot set that variable. */
export const ofObject: Scope = (metric, ...matchers) =>
  inCluster(metric, 'namespace=~"$namespace|"', 'kind="$kind"', 'name="$name"', ...matchers);

const RUN = inCluster('run_start_timestamp_seconds');

/** The leaders that see their whole cluster, and that export all that these dashboards read. */
const REPORTING = `(${inCluster('leader')} == 1 and on (${REPLICA}) ${inCluster('ready')} == 1 and on (${REPLICA}) ${RUN})`;

/** 1 for each installation that has answered within a day and has no such leader, or once if none has. */
export const NOT_REPORTING =
  `(group by (cluster, job) (last_over_time(${inCluster('build_info')}[1d])) unless on (cluster, job) ${REPORTING} ` +
  `or on () absent(${REPORTING}))`;

/** Zero, but only while a leader is there to say so: an absent daemon must not look like calm. */
export const ZERO = `0 * max(${REPORTING})`;

export function orZero(expr: string): string {
  return `${expr} or ${ZERO}`;
}

export function labelled(expr: string, label: string, value: string): string {
  return `label_replace(${expr}, "${label}", "${value}", "", "")`;
}

interface Window {
  /** Follows a selector to give the samples in the window. */
  inside: string;
  /** The same for those just before it, which may lie beyond a few missed scrapes. */
  before: string;
  start: string;
}

export const RANGE: Window = { inside: '[$__range]', before: '[15m] offset $__range', start: 'time() - $__range_s' };
/** Grafana ends a graph at the last whole step, so each bar counts what follows its time, or the newest would be in none. */
export const BAR: Window = { inside: '[$__interval] offset -$__interval', before: '[15m]', start: 'time()' };

/**
 * How far a `run_` counter rose in a window. These are born at 1 and last as long as their process, so a series that
 * was not there before the window counts in full. The exception is one that Prometheus found at its first scrape of an
 * older process: nobody knows when those counts were made.
 */
export function risen(counter: string, { inside, before, start }: Window): string {
  // Target labels can change while a process runs, so only the daemon's own tell series apart.
  const [run, own] = ['instance, started', 'kind, namespace, owner_kind, variant, field, resolution, result, cause, le'];
  const ofCounter = (outer: string, inner: string, window: string) => `${outer} by (${run}, ${own}) (${inner}_over_time(${counter}${window}))`;
  const ofRun = (outer: string, inner: string, window: string) => `${outer} by (${run}) (${inner}_over_time(${RUN}${window}))`;
  const last = ofCounter('max', 'last', inside);
  const isInEveryScrape = `${ofCounter('sum', 'count', inside)} == on (${run}) group_left () ${ofRun('sum', 'count', inside)}`;
  const wasUnscraped = `${ofRun('max', 'last', inside)} < ${start} unless ${ofRun('max', 'last', before)}`;
  const found = `${ofCounter('min', 'min', inside)} and (${isInEveryScrape}) and on (${run}) (${wasUnscraped})`;
  return `(${last} - (${ofCounter('max', 'last', before)} or ${found}) or ${last})`;
}

export function countObjects(selector: string): string {
  return orZero(`count(count by (${OBJECT}) (${selector}))`);
}

/** Gives `field` the whole path, where a series has one. */
function withPath(expr: string): string {
  return `label_replace(${expr}, "field", "$1", "path", "(.+)")`;
}

/** The seconds since each start in `selector`, with the labels of its change and `more`. */
export function age(selector: string, more: string): string {
  return withPath(`time() - max by (${CHANGE}, ${more}) (${selector})`);
}

/** The same for each drifted field, with its state and owner. topk keeps one series while two leaders overlap. */
export function driftAge(scope: Scope): string {
  const starts = `max by (${CHANGE}, preexisting) (${scope('field_start_timestamp_seconds')})`;
  const states = `topk by (${OBJECT}, field) (1, ${scope('drifted')})`;
  return withPath(`(time() - ${starts}) * on (${OBJECT}, field) group_left (owner_kind, state) ${states}`);
}

/** When each field was reverted within the time range, in the milliseconds that Grafana wants. */
export function revertTimes(scope: Scope): string {
  const times = `last_over_time(${scope('revert_timestamp_seconds')}[$__range]) > time() - $__range_s`;
  return withPath(`max by (${CHANGE}, at) (${times}) * 1000`);
}

/** One series for each revert, since Grafana merges the marks of a series. It looks ahead, as a bar does. */
export function revertMarks(scope: Scope): string {
  return `max by (${OBJECT}, at) (last_over_time(${scope('revert_timestamp_seconds')}${BAR.inside})) * 1000`;
}
