import { health } from './health.js';
import { object } from './object.js';
import { overview } from './overview.js';
import { reconciliation } from './reconciliation.js';

export const dashboards = [overview, object, reconciliation, health];
