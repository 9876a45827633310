//! Hands lines to a thread that writes them, so that a reader who has stopped reading stops nothing else.
//!
//! tracing-appender bounds the number of lines and not their size, and prints to standard output when a flush is late.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Room for the lines of some ten thousand drifts.
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
struct State {
    lines: VecDeque<Vec<u8>>,
    /// Of `lines`, and of the one that is being written.
    bytes: usize,
    dropped: u64,
    /// How many of the dropped lines the log has told of.
    reported: u64,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_lines: Condvar,
    is_empty: Condvar,
}

/// Each write is one line, which is kept or dropped whole.
#[derive(Clone)]
pub struct Log(Arc<Shared>);

impl Log {
    pub(super) fn writing_to(output: impl Write + Send + 'static) -> std::io::Result<Self> {
        let log = Self(Arc::default());
        let reader = log.clone();
        std::thread::Builder::new().name("log".to_owned()).spawn(move || reader.copy_to(output))?;
        Ok(log)
    }

    /// How many lines have overflowed, or could not be written.
    pub fn dropped(&self) -> u64 {
        self.state().dropped
    }

    /// Waits until every line is written, but no longer than `limit`.
    pub fn drain(&self, limit: Duration) {
        drop(self.0.is_empty.wait_timeout_while(self.state(), limit, |state| state.bytes > 0));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn copy_to(&self, mut output: impl Write) {
        loop {
            let waiting = self.0.has_lines.wait_while(self.state(), |state| state.lines.is_empty());
            let line = waiting.unwrap_or_else(PoisonError::into_inner).lines.pop_front().unwrap_or_default();
            let is_written = output.write_all(&line).is_ok();
            let mut state = self.state();
            state.dropped += u64::from(!is_written);
            let lost = state.dropped - state.reported;
            if is_written && lost > 0 && state.lines.is_empty() {
                state.reported = state.dropped;
                drop(state);
                tracing::warn!(
                    lines = lost,
                    "lines of this log were dropped, because they could not be written in time"
                );
                state = self.state();
            }
            state.bytes -= line.len();
            if state.bytes == 0 {
                self.0.is_empty.notify_all();
            }
        }
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let mut state = self.state();
        if state.bytes + line.len() > MAX_BYTES {
            state.dropped += 1;
        } else {
            state.bytes += line.len();
            state.lines.push_back(line.to_vec());
            self.0.has_lines.notify_one();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn lines_that_nobody_reads_are_kept_up_to_a_limit_and_then_counted() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let mut log = Log::writing_to(writer).unwrap();
        for number in 0..10 {
            log.write_all(&vec![number; MAX_BYTES / 4]).unwrap();
        }
        log.drain(Duration::from_millis(1));
        assert_eq!(log.dropped(), 6);

        let mut kept = vec![0; MAX_BYTES];
        reader.read_exact(&mut kept).unwrap();
        kept.dedup();
        assert_eq!(kept, [0, 1, 2, 3]);
        drop(reader);
        log.drain(Duration::from_secs(90));
        log.write_all(b"to a closed pipe").unwrap();
        log.drain(Duration::from_secs(90));
        assert_eq!(log.dropped(), 7);
    }
}
