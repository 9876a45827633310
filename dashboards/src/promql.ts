// The PromQL idioms that the dashboards share.

/** The labels that name one object. A replica's own labels are left out, so a failover draws no second row. */
export const OBJECT = 'cluster, kind, namespace, name';

/** A metric narrowed by the cluster variable alone, for those whose `namespace` is not an audited one. */
export function inCluster(metric: string, ...matchers: string[]): string {
  return `driftwarden_${metric}{${['cluster=~"$cluster"', ...matchers].join(', ')}}`;
}

/** A metric narrowed by the cluster and namespace variables. */
export function inScope(metric: string, ...matchers: string[]): string {
  return inCluster(metric, 'namespace=~"$namespace"', ...matchers);
}

/**
 * How far a counter rose in `window`. increase() would miss the first count of every series, because these counters
 * are born at 1, and drift is rare enough that the first count is often the only one.
 */
export function risen(counter: string, window: '$__range' | '$__interval'): string {
  const now = `last_over_time(${counter}[${window}])`;
  return `(${now} - last_over_time(${counter}[5m] offset ${window}) >= 0 or ${now})`;
}

/** Zero instead of nothing, but only while a leader is there to say so: an absent daemon must not look like calm. */
export function orZero(expr: string): string {
  return `${expr} or 0 * max(${inCluster('leader')} == 1)`;
}

/** The seconds for which each drifted object has been so, once for each of its fields that match. */
export function driftAge(...matchers: string[]): string {
  const fields = `max by (${OBJECT}, field, actor, owner_kind, state) (${inScope('drifted', ...matchers)})`;
  const since = `topk by (${OBJECT}) (1, ${inScope('drift_start_timestamp_seconds')})`;
  return `${fields} * on (${OBJECT}) group_left (preexisting) (time() - ${since})`;
}

export function countObjects(selector: string): string {
  return orZero(`count(count by (${OBJECT}) (${selector}))`);
}

/** When each object was last reverted, in the milliseconds that Grafana wants, with the field and the actor. */
export function lastReverts(): string {
  const when = `max by (${OBJECT}) (${inScope('last_revert_timestamp_seconds')})`;
  return `max by (${OBJECT}, field, actor) (${inScope('last_revert_info')}) * on (${OBJECT}) group_left () ${when} * 1000`;
}
