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
import { inCluster, lastReverts } from './promql.js';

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

const reverts: PrometheusAnnotation = {
  name: 'Reverts',
  datasource: DATASOURCE,
  enable: true,
  iconColor: 'blue',
  expr: lastReverts(),
  target: { refId: 'Anno', expr: lastReverts() },
  step: '1m',
  titleFormat: 'Reverted {{kind}} {{namespace}}/{{name}}',
  textFormat: '{{field}}, changed by {{actor}}',
  tagKeys: 'cluster,namespace',
  useValueForTime: true,
};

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
    const w = Math.floor(GRID_WIDTH / panels.length);
    for (const [column, panel] of panels.entries()) {
      placed.push({ id: placed.length + 1, ...panel, gridPos: { x: column * w, y, w, h: height } });
    }
    y += height;
  }
  return placed;
}

export function dashboard(spec: { name: string; description: string; from: string; rows: Row[] }): Dashboard {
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
      ],
    },
    annotations: { list: [reverts] },
    panels: layOut(spec.rows),
  };
}
