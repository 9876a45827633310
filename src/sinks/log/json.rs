//! One line of JSON for each event. tracing's own formatter would print `changes` as a string.

use std::fmt;

use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::model::text::printable;

/// The field whose text is JSON already.
const CHANGES: &str = "changes";

pub struct Json;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Json {
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut line =
            Line(format!(r#""timestamp":"{:.6}","level":"{}""#, jiff::Timestamp::now(), event.metadata().level()));
        event.record(&mut line);
        writeln!(writer, "{{{}}}", printable(&line.0))
    }
}

struct Line(String);

impl Line {
    fn add(&mut self, field: &Field, json: impl fmt::Display) {
        self.0 += &format!(",{}:{json}", Value::from(field.name()));
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == CHANGES { self.add(field, value) } else { self.add(field, json!(value)) }
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, json!(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add(field, json!(format!("{value:?}")));
    }
}
