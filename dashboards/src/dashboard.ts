// What every dashboard has: variables, links, reverts as annotations, and a grid.

import {
  type AnnotationQuery,
  type Dashboard,
  DashboardCursorSync,
  type Panel,
  type VariableModel,
  VariableRefresh,
  VariableSort,
} from '@grafana/schema';
import { DATASOURCE, type PrometheusQuery } from './panels.js';
import { inCluster, inScope, revertMarks, type Scope } from './promql.js';

const GRID_WIDTH = 24;

/** Panels side by side, sharing the width equally. */
export interface Row {
  height: number;
  panels: Panel[];
}

/** The Prometheus data source reads these beside the common annotation fields. */
interface PrometheusAnnotation extends AnnotationQuery<PrometheusQuery> {
  expr: string;
  step: string;
  titleFormat: string;
  textFormat: string;
  tagKeys: string;
  useValueForTime: boolean;
}

function reverts(scope: Scope): PrometheusAnnotation {
  return {
    name: 'Reverts',
    datasource: DATASOURCE,
    enable: true,
    iconColor: 'blue',
    expr: revertMarks(scope),
    target: { refId: 'Anno', expr: revertMarks(scope) },
    step: '1m',
    titleFormat: 'Reverted',
    textFormat: '{{kind}} {{namespace}}/{{name}}',
    tagKeys: 'cluster,namespace',
    useValueForTime: true,
  };
}

function labelVariable(name: string, label: string, selector: string): VariableModel {
  return {
    type: 'query',
    name,
    label,
    datasource: DATASOURCE,
    query: `label_values(${selector}, ${name})`,
    refresh: VariableRefresh.onTimeRangeChanged,
    sort: VariableSort.alphabeticalAsc,
    multi: true,
    includeAll: true,
    // Also matches series without the label, as on a Prometheus that serves one cluster.
    allValue: '.*',
    current: { text: 'All', value: '$__all' },
  };
}

function layOut(rows: Row[]): Panel[] {
  const placed: Panel[] = [];
  let y = 0;
  for (const { height, panels } of rows) {
    const edge = (column: number) => Math.round((GRID_WIDTH * column) / panels.length);
    for (const [column, panel] of panels.entries()) {
      const [x, w] = [edge(column), edge(column + 1) - edge(column)];
      placed.push({ id: placed.length + 1, ...panel, gridPos: { x, y, w, h: height } });
    }
    y += height;
  }
  return placed;
}

interface Spec {
  name: string;
  description: string;
  from: string;
  rows: Row[];
  /** Variables beside the data source, cluster and namespace, and how they narrow the marks of reverts. */
  variables?: VariableModel[];
  scope?: Scope;
}

export function dashboard(spec: Spec): Dashboard {
  return {
    uid: `driftwarden-${spec.name}`,
    title: `driftwarden / ${spec.name}`,
    description: spec.description,
    tags: ['driftwarden'],
    schemaVersion: 39,
    editable: true,
    graphTooltip: DashboardCursorSync.Crosshair,
    refresh: '1m',
    time: { from: spec.from, to: 'now' },
    links: [
      {
        type: 'dashboards',
        title: 'driftwarden',
        tags: ['driftwarden'],
        asDropdown: false,
        icon: 'external link',
        includeVars: true,
        keepTime: true,
        targetBlank: false,
        tooltip: '',
      },
    ],
    templating: {
      list: [
        { type: 'datasource', name: 'datasource', label: 'Data source', query: 'prometheus' },
        labelVariable('cluster', 'Cluster', 'driftwarden_build_info'),
        labelVariable('namespace', 'Namespace', inCluster('namespace_mode')),
        ...(spec.variables ?? []),
      ],
    },
    annotations: { list: [reverts(spec.scope ?? inScope)] },
    panels: layOut(spec.rows),
  };
}
