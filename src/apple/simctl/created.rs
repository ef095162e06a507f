//! The record of the simulators that xcproof created. No other simulator is ever deleted.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os::cache::{self, JsonFile};

const FOLDER: &str = "own-simulators-1";

/// The content of a file that is named after the simulator's UDID.
#[derive(Serialize, Deserialize)]
struct Record {
    checkout: PathBuf,
}

/// The checkout that each simulator was created for, by UDID.
pub fn owners() -> BTreeMap<String, PathBuf> {
    let files = cache::folder(FOLDER).and_then(std::fs::read_dir).into_iter().flatten().flatten();
    let read = |entry: std::fs::DirEntry| {
        let record: Record = JsonFile::at(entry.path()).load()?;
        Some((entry.file_name().into_string().ok()?, record.checkout))
    };
    files.filter_map(read).collect()
}

pub fn add(udid: &str, checkout: &Path) -> io::Result<()> {
    JsonFile::new(FOLDER, udid).store(&Record { checkout: checkout.to_owned() })
}

pub fn remove(udid: &str) -> io::Result<()> {
    std::fs::remove_file(cache::folder(FOLDER)?.join(udid))
}
