//! The record of the simulators that xcproof created. No other simulator is ever deleted.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::os::cache::{self, JsonFile};
use crate::os::file;

const FOLDER: &str = "own-simulators-1";

/// The content of a file that is named after the simulator's UDID.
#[derive(Serialize, Deserialize)]
struct Record {
    checkout: PathBuf,
}

/// The checkout that each simulator was created for, by UDID.
pub fn owners() -> BTreeMap<String, PathBuf> {
    let read = |path: PathBuf| {
        let udid = path.file_name()?.to_str()?.to_owned();
        Some((udid, JsonFile::at(path).load::<Record>()?.checkout))
    };
    cache::folder(FOLDER).into_iter().flat_map(file::entries).filter_map(read).collect()
}

pub fn add(udid: &str, checkout: &Path) -> io::Result<()> {
    JsonFile::new(FOLDER, udid).store(&Record { checkout: checkout.to_owned() })
}

pub fn remove(udid: &str) -> io::Result<()> {
    std::fs::remove_file(cache::folder(FOLDER)?.join(udid))
}
