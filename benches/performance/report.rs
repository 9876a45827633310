//! Figures, their targets, and the Markdown that shows them.

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub fn progress(message: impl Display) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = START.elapsed().as_secs();
    eprintln!("[{:02}:{:02}] {message}", seconds / 60, seconds % 60);
}

/// The nearest-rank percentile.
pub fn percentile(samples: &[Duration], percent: usize) -> Duration {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

pub fn median(samples: &[Duration]) -> Duration {
    percentile(samples, 50)
}

#[derive(Clone, Copy)]
pub enum Figure {
    Seconds(f64),
    Mebibytes(f64),
    Megabytes(f64),
    PerSecond(f64),
    Count(usize),
}

impl Figure {
    pub fn value(self) -> f64 {
        match self {
            Self::Seconds(value) | Self::Mebibytes(value) | Self::Megabytes(value) | Self::PerSecond(value) => value,
            Self::Count(count) => count as f64,
        }
    }
}

impl From<Duration> for Figure {
    fn from(duration: Duration) -> Self {
        Self::Seconds(duration.as_secs_f64())
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Seconds(value) if value.abs() >= 1.0 => write!(f, "{} s", rounded(value)),
            Self::Seconds(value) if value.abs() >= 1e-3 => write!(f, "{} ms", rounded(value * 1e3)),
            Self::Seconds(value) => write!(f, "{:.0} µs", value * 1e6),
            Self::Mebibytes(value) => write!(f, "{} MiB", rounded(value)),
            Self::Megabytes(value) => write!(f, "{} MB", rounded(value)),
            Self::PerSecond(value) => write!(f, "{value:.0}/s"),
            Self::Count(count) => write!(f, "{count}"),
        }
    }
}

/// About three significant digits.
fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|bound| value.abs() < **bound).count();
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(Figure),
    /// At most this multiple of the peer.
    Times(f64),
    TimesFaster(f64),
    /// At most this long after the peer.
    Later(Duration),
}

pub struct Row {
    measure: String,
    figure: Figure,
    peer: Option<(String, Figure)>,
    target: Option<Target>,
}

impl Row {
    pub fn beside(&mut self, peer: impl Display, figure: impl Into<Figure>) -> &mut Self {
        self.peer = Some((peer.to_string(), figure.into()));
        self
    }

    pub fn target(&mut self, target: Target) {
        self.target = Some(target);
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ours, theirs) = (self.figure.value(), self.peer.as_ref().map_or(f64::NAN, |(_, peer)| peer.value()));
        let peer = self.peer.as_ref().map(|(name, figure)| format!("{figure} ({name})")).unwrap_or_default();
        let ratio = match self.target {
            _ if !(ours / theirs).is_finite() => String::new(),
            Some(Target::TimesFaster(_)) => format!("{}× faster", rounded(theirs / ours)),
            Some(Target::Later(_)) if ours < theirs => format!("{} earlier", Figure::Seconds(theirs - ours)),
            Some(Target::Later(_)) => format!("{} later", Figure::Seconds(ours - theirs)),
            _ => format!("{}×", rounded(ours / theirs)),
        };
        let judged = self.target.map(|target| match target {
            Target::AtMost(limit) => (format!("at most {limit}"), ours <= limit.value()),
            Target::Times(factor) => (format!("at most {factor}×"), ours <= theirs * factor),
            Target::TimesFaster(factor) => (format!("at least {factor}× faster"), ours * factor <= theirs),
            Target::Later(lag) => (format!("at most {} later", Figure::from(lag)), ours - theirs <= lag.as_secs_f64()),
        });
        let (target, result) =
            judged.map(|(target, is_met)| (target, if is_met { "met" } else { "**missed**" })).unwrap_or_default();
        write!(f, "| {} | {} | {peer} | {ratio} | {target} | {result} |", self.measure, self.figure)
    }
}

/// One section's results.
#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    notes: Vec<String>,
}

impl Table {
    pub fn row(&mut self, measure: impl Display, figure: impl Into<Figure>) -> &mut Row {
        self.rows.push_mut(Row { measure: measure.to_string(), figure: figure.into(), peer: None, target: None })
    }

    /// A Markdown paragraph under the rows.
    pub fn note(&mut self, text: impl Display) {
        self.notes.push(text.to_string());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.rows.is_empty() {
            writeln!(f, "| Measure | driftwarden | Beside | Ratio | Target | Result |\n|---|---|---|---|---|---|")?;
            self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
            writeln!(f)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}\n"))
    }
}
