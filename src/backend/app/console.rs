//! What a launched app prints, kept with its job.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;
use crate::{history, text};

/// How much is read from each end of a long file.
pub const END_BYTES: u64 = 2 << 20;
/// Marks where the middle of a long file was cut out.
pub const GAP: &str = "\n… the middle is left out\n";

/// Stands for a secret.
pub const MASK: &str = "•••••";
/// Replaces each byte of a secret in a file, whose length must not change while the app writes to it.
const ERASED: char = '\u{1a}';

/// The stdout file, then the stderr file. Stderr comes last because it explains a crash.
pub fn files(job_folder: &Path) -> [PathBuf; 2] {
    ["console.out", "console.err"].map(|name| job_folder.join(name))
}

pub fn read(job_folder: &Path) -> Vec<String> {
    let texts = files(job_folder).map(|file| read_ends(&file).unwrap_or_default());
    texts.iter().flat_map(|text| lines(text)).collect()
}

/// A place in a job's console, from which later output can be read.
pub struct Cursor([(PathBuf, u64); 2]);

impl Cursor {
    pub fn at_end(job_folder: &Path) -> Self {
        Self(files(job_folder).map(|file| {
            let length = file.metadata().map_or(0, |file| file.len());
            (file, length)
        }))
    }

    /// Of much output, or of a file that was trimmed since, it reads the end.
    pub fn read_on(&self) -> Vec<String> {
        let read = |(path, start): &(PathBuf, u64)| {
            let mut file = File::open(path)?;
            let length = file.metadata()?.len();
            let start = if *start > length { 0 } else { *start };
            file.seek(SeekFrom::Start(start.max(length.saturating_sub(END_BYTES))))?;
            let mut bytes = Vec::new();
            file.take(END_BYTES).read_to_end(&mut bytes)?;
            io::Result::Ok(Vec::from_iter(lines(&String::from_utf8_lossy(&bytes))))
        };
        self.0.iter().flat_map(read).flatten().collect()
    }
}

/// Stores the console lines that Xcode returned, since Xcode forgets them.
pub fn keep(job_folder: &Path, lines: &[String]) {
    let [file, _] = files(job_folder);
    let _ = crate::os::cache::write(&file, lines.join("\n").as_bytes());
    let _ = File::options().read(true).write(true).open(file).and_then(|file| trim(&file));
}

pub fn lines(text: &str) -> impl Iterator<Item = String> {
    static ERASED_RUN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{ERASED}+")));
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| text::printable(&ERASED_RUN.replace_all(line, MASK)).into_owned())
}

/// Overwrites `secrets` in the files. They then read as [`MASK`].
pub fn erase(job_folder: &Path, secrets: &[String]) {
    for path in files(job_folder) {
        let file = File::options().read(true).write(true).open(path);
        let _ = file.and_then(|file| erase_in(&file, secrets));
    }
}

fn erase_in(mut file: &File, secrets: &[String]) -> io::Result<()> {
    // Trimming can leave a vast hole between the two ends.
    for start in BTreeSet::from([0, file.metadata()?.len().saturating_sub(MAX_BYTES)]) {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        for secret in secrets {
            for offset in memchr::memmem::find_iter(&bytes, secret) {
                file.write_all_at(&vec![ERASED as u8; secret.len()], start + offset as u64)?;
            }
        }
    }
    Ok(())
}

fn read_ends(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    (&file).take(END_BYTES).read_to_end(&mut bytes)?;
    let middle = file.metadata()?.len().saturating_sub(2 * END_BYTES);
    if middle > 0 {
        bytes.extend(GAP.bytes());
        file.seek(SeekFrom::Start(END_BYTES + middle))?;
    }
    file.take(END_BYTES).read_to_end(&mut bytes)?;
    // Trimming can leave a hole in the file, which reads as zeros.
    bytes.retain(|&byte| byte != 0);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A file that takes more of the disk than this is cut down to its two ends.
pub const MAX_BYTES: u64 = history::MAX_CONSOLE_BYTES / 2;
const CATCH_UP_TRIES: usize = 5;

pub fn trim(mut file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    // A writer that does not append goes on at its old offset, leaving a hole that takes no space.
    if metadata.len().min(metadata.blocks() * 512) <= MAX_BYTES {
        return Ok(());
    }
    // The last lines may explain a crash, so truncate only right after a read that reached the end.
    let mut end = Vec::new();
    for _ in 0..CATCH_UP_TRIES {
        end.clear();
        file.seek(SeekFrom::End(-END_BYTES.cast_signed()))?;
        if file.take(2 * END_BYTES).read_to_end(&mut end)? < 2 * END_BYTES as usize {
            break;
        }
    }
    file.set_len(2 * END_BYTES + GAP.len() as u64)?;
    let end = &end[end.len().saturating_sub(END_BYTES as usize)..];
    file.write_all_at(&[GAP.as_bytes(), end].concat(), END_BYTES)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn both_ends_are_kept_whether_or_not_the_app_appends() {
        for appends in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let [path, _] = files(folder.path());
            let mut app =
                File::options().create(true).write(true).append(appends).open(&path).unwrap();
            let file = File::options().read(true).write(true).open(&path).unwrap();
            app.write_all(b"first\n").unwrap();
            for _ in 0..2 {
                app.write_all(format!("{}\n", "x".repeat(1023)).repeat(9 << 10).as_bytes())
                    .unwrap();
                app.write_all(b"before the cut\n").unwrap();
                trim(&file).unwrap();
                assert!(file.metadata().unwrap().len() < MAX_BYTES);
            }
            app.write_all(b"last\n").unwrap();
            let lines = read(folder.path());
            assert_eq!((&*lines[0], &*lines[lines.len() - 1]), ("first", "last"));
            assert!(!appends || lines[lines.len() - 2] == "before the cut");
        }
    }
}
