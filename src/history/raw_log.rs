//! Writes a job's log.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::text::secrets::EnvironmentLines;

const MAX_LOG_BYTES: u64 = 256 << 20;
/// A longer line of a log is stored in pieces.
const MAX_HELD_BYTES: usize = 1 << 20;

/// A job's log, without secrets. It stops at its limit or when the disk is full, and the job goes on.
#[derive(Debug)]
pub struct RawLog {
    file: Option<File>,
    room: u64,
    /// The start of a line is held back, since a secret may span two chunks.
    unended: Vec<u8>,
    environment: EnvironmentLines,
}

impl Drop for RawLog {
    fn drop(&mut self) {
        self.write_lines(self.unended.len());
    }
}

impl RawLog {
    pub(super) fn open(path: &Path) -> Self {
        let file = File::options().create(true).append(true).mode(0o600).open(path).ok();
        Self { file, room: MAX_LOG_BYTES, unended: Vec::new(), environment: Default::default() }
    }

    pub fn append(&mut self, chunk: &[u8]) {
        let held = self.unended.len();
        self.unended.extend_from_slice(chunk);
        match memchr::memrchr(b'\n', chunk) {
            Some(last) => self.write_lines(held + last + 1),
            None if held > MAX_HELD_BYTES => self.write_lines(self.unended.len()),
            None => {}
        }
    }

    /// Returns whether the whole log was stored.
    pub fn close(mut self) -> bool {
        self.write_lines(self.unended.len());
        self.file.is_some()
    }

    fn write_lines(&mut self, length: usize) {
        let mut hidden = Vec::with_capacity(length);
        for line in self.unended[..length].split_inclusive(|&byte| byte == b'\n') {
            let (text, ending) = line.split_at(line.trim_ascii_end().len());
            hidden.extend_from_slice(&self.environment.hide(text));
            hidden.extend_from_slice(ending);
        }
        self.unended.drain(..length);
        self.write(&hidden);
    }

    fn write(&mut self, chunk: &[u8]) {
        let Some(file) = &mut self.file else { return };
        let room = self.room.checked_sub(chunk.len() as u64);
        if room.is_none() {
            let _ = writeln!(file, "\n[the log is kept up to {} MB]", MAX_LOG_BYTES >> 20);
        }
        match room.filter(|_| file.write_all(chunk).is_ok()) {
            Some(room) => self.room = room,
            None => self.file = None,
        }
    }
}
