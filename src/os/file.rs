//! Reads files that others made. A path in a checkout or a reply can be a pipe, which would block
//! the whole server, or a link to a device that never ends.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;
use serde::de::DeserializeOwned;

/// For a file that is read whole and has no limit of its own.
const MAX_BYTES: u64 = 256 << 20;

/// Opens a regular file, and nothing else.
pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    // Without this flag, opening a pipe waits for its writer.
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_within(path, MAX_BYTES)
}

/// Refuses a longer file. `max_bytes` is a whole number of megabytes.
pub fn read_within(path: impl AsRef<Path>, max_bytes: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let length = file.metadata()?.len();
    if length > max_bytes {
        let limit = max_bytes >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {limit} MB")));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    String::from_utf8(read(path)?).map_err(io::Error::other)
}

/// The text without a byte order mark. Invalid UTF-8 is replaced.
pub fn read_text(path: impl AsRef<Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&read(path).ok()?).trim_start_matches('\u{feff}').to_owned())
}

pub fn read_plist<T: DeserializeOwned>(path: impl AsRef<Path>) -> Option<T> {
    plist::from_reader(Cursor::new(read(path).ok()?)).ok()
}

/// The paths in a folder, in no order. A folder that cannot be read has none.
pub fn entries<P: AsRef<Path>>(folder: P) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn modified(path: impl AsRef<Path>) -> Option<SystemTime> {
    std::fs::metadata(path).ok()?.modified().ok()
}

/// `extensions` are separated by spaces.
pub fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|extension| extensions.split(' ').any(|each| extension == each))
}
