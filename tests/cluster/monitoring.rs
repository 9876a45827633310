//! The alerts and the dashboards, against the daemon, a real Prometheus and a real Alertmanager.
//! promtool's unit tests of each alert are in `tests/alerts`, and those of the files alone in `tests/standalone`.

mod recording;
mod replay;
mod stack;

mod delivery;
mod kinds;
mod timeline;
