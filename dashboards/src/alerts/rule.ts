// One alert rule, and the rule file as YAML.

export interface Rule {
  /** Without the prefix `Driftwarden`. */
  name: string;
  expr: string;
  severity: 'critical' | 'warning';
  for?: string;
  keepFiringFor?: string;
  summary: string;
  description: string;
  /** What to run about it. It is also the description's last sentence, which is all that many receivers show. */
  command?: string;
  dashboard: string;
}

/** A selector of the daemon's metric. The chart replaces the job by its own. */
export function metric(name: string, ...matchers: string[]): string {
  return `driftwarden_${name}{${['job="driftwarden"', ...matchers].join(', ')}}`;
}

/** Puts an expression in brackets, on lines of its own. */
export function group(...lines: string[]): string {
  return `(\n${indent(lines.join('\n'), 2)}\n)`;
}

export const IN_CLUSTER = '{{ with or $labels.cluster $externalLabels.cluster }} in cluster {{ . }}{{ end }}';
export const CLUSTER_PARAMETER = '{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}';

function indent(text: string, spaces: number): string {
  return text.replace(/^/gm, ' '.repeat(spaces));
}

/** A JSON string is a YAML string too. Keys without a value are left out. */
function pairs(values: Record<string, string | undefined>): string[] {
  return Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [`${key}: ${JSON.stringify(value)}`]));
}

function ruleToYaml(rule: Rule): string {
  const alert = `Driftwarden${rule.name}`;
  const annotations = pairs({
    summary: rule.summary,
    description: rule.command ? `${rule.description} Run: ${rule.command}` : rule.description,
    command: rule.command,
    dashboard_url: rule.dashboard,
    runbook_url: `docs/runbook.md#${alert.toLowerCase()}`,
  });
  const body = [
    `expr: |\n${indent(rule.expr, 2)}`,
    ...pairs({ for: rule.for, keep_firing_for: rule.keepFiringFor }),
    `labels:\n  severity: ${rule.severity}`,
    `annotations:\n${indent(annotations.join('\n'), 2)}`,
  ];
  return `- alert: ${alert}\n${indent(body.join('\n'), 2)}`;
}

export function ruleFile(groups: Record<string, Rule[]>): string {
  const header = [
    '# Generated from dashboards/src/alerts, which gives the reasons, by scripts/generate-deploy.sh.',
    '# Prometheus 2.42 or later loads it as it is, given a scrape job named driftwarden with honor_labels.',
    'groups:',
  ];
  const toYaml = ([name, rules]: [string, Rule[]]) =>
    `  - name: ${name}\n    rules:\n${rules.map((rule) => indent(ruleToYaml(rule), 6)).join('\n\n')}\n`;
  return `${header.join('\n')}\n${Object.entries(groups).map(toYaml).join('\n')}`;
}
