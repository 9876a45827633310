//! Writes to the terminal. Colour goes through anstream, which strips it for pipes and for `NO_COLOR`.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::LazyLock;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use comfy_table::Table;
use indicatif::{MultiProgress, ProgressBar};

use crate::model::text::{printable, printable_lines};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Nothing can be laid out in fewer columns.
const LEAST_WIDTH: u16 = 40;
const COLUMN_GAP: u16 = 3;

/// The spinners share standard error, since several clusters are listed at once.
static PROGRESS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// `COLUMNS`, or else the terminal's width. A pipe has none, so that a script gets one line for each row.
fn width() -> Option<u16> {
    let of_terminal = || rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| size.ws_col);
    let width = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).or_else(of_terminal);
    width.filter(|width| *width > 0).map(|width| width.max(LEAST_WIDTH))
}

/// The values of `-o` for a command that has no format of its own.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Standard output, gathered so that a reader that goes away cannot interrupt a command.
#[derive(Default)]
pub struct Output(String);

impl Output {
    pub fn line(&mut self, text: impl Display) {
        self.styled(Style::new(), text);
    }

    pub fn styled(&mut self, style: Style, text: impl Display) {
        self.0 += &format!("{style}{}{style:#}\n", printable_lines(&text.to_string()));
    }

    /// A sentence that is wrapped to the terminal. A command to be copied belongs in [`line`](Self::line).
    pub fn wrapped(&mut self, text: impl Display) {
        self.wrapped_in(Style::new(), text);
    }

    pub fn wrapped_in(&mut self, style: Style, text: impl Display) {
        let text = printable(&text.to_string()).into_owned();
        let Some(width) = width() else { return self.styled(style, text) };
        let indent = " ".repeat(text.len() - text.trim_start().len() + 2);
        let options = textwrap::Options::new(width.into()).word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.styled(style, textwrap::fill(&text, options.subsequent_indent(&indent)));
    }

    /// Columns in the manner of kubectl. Where the terminal is too narrow for them, each row is a paragraph.
    pub fn table(&mut self, table: Table) {
        if let Some(header) = table.header().filter(|_| !fits(&table)) {
            for row in table.row_iter() {
                let mut cells =
                    header.cell_iter().zip(row.cell_iter()).map(|(title, cell)| (title.content(), cell.content()));
                self.wrapped_in(BOLD, cells.next().unwrap_or_default().1);
                let rest = cells
                    .filter(|(_, text)| !text.is_empty())
                    .map(|(title, text)| format!("{}: {text}", title.to_lowercase()));
                self.wrapped(format!("  {}", Vec::from_iter(rest).join("; ")));
            }
            return;
        }
        for (index, line) in table.lines().enumerate() {
            self.styled(if index == 0 { BOLD } else { Style::new() }, line.trim_end());
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        self.line(serde_json::to_string_pretty(value)?);
        Ok(())
    }

    /// For what is no part of a command's result.
    pub fn flush_to_stderr(self) {
        _ = anstream::stderr().write_all(self.0.as_bytes());
    }

    pub fn flush(&mut self) -> Result<()> {
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(std::mem::take(&mut self.0).as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write to standard output"),
        }
    }
}

pub fn table<R: IntoIterator<Item = String>>(header: &[&str], rows: impl IntoIterator<Item = R>) -> Table {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(
        rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| printable(&cell).into_owned()))),
    );
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if index + 1 < header.len() { COLUMN_GAP } else { 0 }));
    }
    table
}

/// Whether the table fits the terminal with no cell wrapped.
pub fn fits(table: &Table) -> bool {
    let needed = table.column_max_content_widths().into_iter().map(|cells| u32::from(cells) + u32::from(COLUMN_GAP));
    width().is_none_or(|width| needed.sum::<u32>() <= u32::from(width) + u32::from(COLUMN_GAP))
}

fn aside(style: Style, label: &str, message: &str) {
    PROGRESS.suspend(|| _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable_lines(message)));
}

pub fn error(message: &str) {
    aside(RED.bold(), "error", message);
}

pub fn warning(message: &str) {
    aside(YELLOW.bold(), "warning", message);
}

pub fn progress(message: &str) {
    aside(CYAN, "progress", message);
}

pub fn note(message: &str) {
    aside(YELLOW, "note", message);
}

/// The end of the input is a no.
pub fn ask(question: &str) -> Result<bool> {
    anstream::eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Shown on a terminal only.
pub fn spinner(message: &'static str) -> ProgressBar {
    let bar = ProgressBar::new_spinner().with_message(message).with_finish(indicatif::ProgressFinish::AndClear);
    let bar = PROGRESS.add(bar);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
