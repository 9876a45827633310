//! Real scrapes on a timeline of their own, so that seconds of test make an hour of history.
//!
//! Each scrape is repeated every 30 s until the next. What a scrape is the first to show happened ten seconds before it.

use std::collections::{BTreeMap, HashMap};

use crate::support::metrics::Sample;
use crate::support::{Daemon, json};

pub const SCRAPE_SECONDS: i64 = 30;

/// A daemon, with the labels `cluster` and `instance` that Prometheus gives it.
pub type Target<'a> = (&'a str, &'a str, &'a Daemon);

/// Values by series, one for each scrape interval from second 0.
pub type Series = BTreeMap<String, Vec<Option<f64>>>;

#[derive(Clone, Copy)]
enum Reading {
    Number(f64),
    /// A second of the timeline.
    Moment(f64),
    /// A time that moves on with each scrape, and lags it by this much.
    Heartbeat(f64),
}

#[derive(Default)]
pub struct Recording {
    scrapes: BTreeMap<i64, Vec<(String, Reading)>>,
    /// The second of the timeline for each real time. The server's have whole seconds, so each object has its own.
    moments: HashMap<(Option<String>, u64), f64>,
}

pub fn seconds(minute: f64) -> i64 {
    (minute * 60.0) as i64
}

pub fn series_name(metric: &str, labels: &BTreeMap<String, String>) -> String {
    let pairs: Vec<_> = labels.iter().map(|(key, value)| format!("{key}={}", json!(value))).collect();
    format!("{metric}{{{}}}", pairs.join(","))
}

impl Recording {
    /// Dates what the daemons show now to this minute, at which Prometheus is not running.
    pub fn date(&mut self, minute: f64, targets: &[Target<'_>]) {
        self.read(seconds(minute), targets);
    }

    pub fn scrape(&mut self, minute: f64, targets: &[Target<'_>]) {
        let readings = self.read(seconds(minute), targets);
        self.scrapes.insert(seconds(minute), readings);
    }

    fn read(&mut self, second: i64, targets: &[Target<'_>]) -> Vec<(String, Reading)> {
        let mut readings = Vec::new();
        for (cluster, instance, daemon) in targets {
            daemon.wait_for_metric("records_pending", &[], 0.0);
            for mut sample in daemon.metrics().samples {
                let reading = self.reading(&sample, second as f64);
                let own = [
                    ("job", "driftwarden"),
                    ("namespace", "driftwarden"),
                    ("cluster", cluster),
                    ("instance", instance),
                ];
                // As with honor_labels, the daemon's own label wins.
                own.into_iter()
                    .for_each(|(key, value)| _ = sample.labels.entry(key.to_owned()).or_insert(value.to_owned()));
                readings.push((series_name(&sample.name, &sample.labels), reading));
            }
        }
        readings
    }

    fn reading(&mut self, Sample { name, labels, value }: &Sample, second: f64) -> Reading {
        let age = jiff::Timestamp::now().as_millisecond() as f64 / 1000.0 - value;
        let first_shown = match name.strip_suffix("_timestamp_seconds") {
            None => return Reading::Number(*value),
            Some("driftwarden_watch_last_contact" | "driftwarden_intent_loaded") => return Reading::Heartbeat(age),
            Some("driftwarden_pause_until") => second - age,
            Some(_) => second - 10.0,
        };
        Reading::Moment(*self.moments.entry((labels.get("name").cloned(), value.to_bits())).or_insert(first_shown))
    }

    /// Up to the last scrape. Second 0 is at the Unix time `epoch`.
    pub fn series(&self, epoch: i64) -> Series {
        let end = *self.scrapes.keys().last().expect("a scrape");
        let mut series = Series::new();
        for (index, second) in (0..=end).step_by(SCRAPE_SECONDS as usize).enumerate() {
            for (name, reading) in self.scrapes.range(..=second).next_back().expect("a scrape at 0").1 {
                let values =
                    series.entry(name.clone()).or_insert_with(|| vec![None; (end / SCRAPE_SECONDS + 1) as usize]);
                values[index] = Some(match *reading {
                    Reading::Number(value) => value,
                    Reading::Moment(at) => epoch as f64 + at,
                    Reading::Heartbeat(lag) => (epoch + second) as f64 - lag,
                });
            }
        }
        series
    }
}
