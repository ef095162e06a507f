//! Checks that a job which came over SSH runs on the code that its caller has.
//!
//! The caller describes its checkout with each call. The comparison is part of the job, so the
//! verdict is the same in the reply, in `wait` and in the history. Files are compared by content
//! rather than by commit, which names those that differ and accepts a copy made by `rsync`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::task::coop::consume_budget;

use super::git::{self, LEFTOVERS};
use super::mirror::MirrorName;
use super::repository::checkout_root;
use crate::model::Doubt;
use crate::text;

/// The key in a call's `_meta` for a [`CallerCheckout`]. It is null for a caller without a checkout.
pub const CHECKOUT_KEY: &str = "xcproof/checkout";
/// The key for the folders on this machine in which the caller's project is to be searched.
pub const FOLDERS_KEY: &str = "xcproof/folders";

/// Keeps a description within the size of one message.
const MAX_DESCRIPTION_BYTES: usize = 12 << 20;
const ID_DIGITS: usize = 12;
const NO_COMMIT: &str = "no commit";
const FILES_PER_LAUNCH: usize = 500;
const NAMED_FILES: usize = 8;
const SUBMODULE_MODE: &str = "160000";
const LINK_MODE: &str = "120000";

/// Each file's path, and Git's id for its content on disk.
type Files = BTreeMap<String, String>;

/// The code that a caller on another machine expects a job to build.
#[derive(Debug, Deserialize, Serialize)]
pub enum CallerCheckout {
    /// To be compared with a checkout that the user keeps on this Mac.
    #[serde(rename = "Ok")]
    Listed(Checkout),
    /// Why the caller could not list its files.
    #[serde(rename = "Err")]
    Unreadable(String),
    /// Sent to this mirror, as this commit.
    Mirrored { mirror: MirrorName, commit: String },
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Checkout {
    folder: PathBuf,
    head: String,
    files: Files,
    #[serde(skip)]
    uncommitted: BTreeSet<String>,
}

/// The checkout that a call's `_meta` describes, if the call comes from another machine.
pub fn of_caller(meta: &Map<String, Value>) -> Option<CallerCheckout> {
    let cause = "the two machines run different versions";
    let unreadable = |_| Some(CallerCheckout::Unreadable(cause.to_owned()));
    Option::deserialize(meta.get(CHECKOUT_KEY)?).unwrap_or_else(unreadable)
}

pub fn not_compared(cause: impl std::fmt::Display) -> Doubt {
    format!("the Mac's code could not be compared with yours: {cause:#}").into()
}

/// The doubt on a job during which the `edited` files of its mirror changed.
pub fn mirror_changed(edited: &[String]) -> Doubt {
    let files = text::count(edited.len(), "file");
    Doubt::with_detail(
        format!("the Mac's code changed during the job, and differs from yours in {files}"),
        format!(
            "Differing: {}. Call again; a change that each build makes then no longer counts.",
            text::list(edited, NAMED_FILES)
        ),
    )
}

/// Tells of files that a job wrote in a mirror, since the next call undoes that.
pub fn note_on_written(written: &[String]) -> Option<String> {
    let files = text::list(written, 3);
    (!written.is_empty()).then(|| {
        format!("The job wrote {files} on the Mac only, until the next call. `xcproof fetch` copies a file here.")
    })
}

/// Returns a note for the report if `project` holds the caller's code. `differs` is the doubt's verb.
pub async fn compare(theirs: &Checkout, project: &Path, differs: &str) -> Result<String, Doubt> {
    let folder = theirs.folder.display();
    let ours = match checkout_root(project) {
        Some(root) => Checkout::read(root, &theirs.files).await,
        None => Err(anyhow::anyhow!("the project there is in no Git checkout")),
    };
    if theirs.is_unrelated_to(ours.as_ref().ok()) {
        return Ok(format!("Not compared: {folder} holds no Xcode project."));
    }
    let ours = ours.map_err(not_compared)?;
    let mut differing = BTreeSet::new();
    for path in ours.files.keys().chain(theirs.files.keys()) {
        consume_budget().await;
        if ours.files.get(path) != theirs.files.get(path) {
            differing.insert(path);
        }
    }
    if differing.is_empty() {
        return Ok(format!("Same code as {folder}."));
    }
    let heads = if ours.head == theirs.head {
        format!("Both are at {}", ours.head)
    } else {
        format!("The Mac is at {} and you are at {}", ours.head, theirs.head)
    };
    let files = text::count(differing.len(), "file");
    Err(Doubt::with_detail(
        format!("the Mac's code {differs} from yours in {files}"),
        format!(
            "Differing: {}. {heads}. Bring {} there in line with {folder}, and call again.",
            text::list(&Vec::from_iter(differing), NAMED_FILES),
            ours.folder.display(),
        ),
    ))
}

impl Checkout {
    /// Lists the caller's files for the Mac.
    pub async fn describe(root: &Path) -> CallerCheckout {
        let checkout = Self::read(root, &Files::new()).await.and_then(|checkout| {
            let bytes = checkout.files.keys().map(|path| path.len() + ID_DIGITS + 6);
            let fits = bytes.sum::<usize>() <= MAX_DESCRIPTION_BYTES;
            ensure!(fits, "{} has too many files", root.display());
            Ok(checkout)
        });
        let unreadable = |error| CallerCheckout::Unreadable(format!("{error:#}"));
        checkout.map_or_else(unreadable, CallerCheckout::Listed)
    }

    /// Changes neither the index nor the object store. A file in `wanted` counts even if it is ignored here.
    /// Its loops yield, so that a large checkout holds up no other call.
    async fn read(root: &Path, wanted: &Files) -> Result<Self> {
        let mut listing = vec!["ls-files", "-z", "-m", "-o", "--exclude-standard"];
        listing.extend(LEFTOVERS.split(' ').flat_map(|pattern| ["-x", pattern]));
        let (head, index, changed) = tokio::join!(
            git_text(root, &["rev-parse", "--verify", "HEAD"]),
            git_text(root, &["ls-files", "-z", "--stage", "-v"]),
            git_text(root, &listing),
        );
        let mut checkout = Self {
            folder: root.to_owned(),
            head: head.map_or(NO_COMMIT.to_owned(), |head| short_id(&head)),
            files: BTreeMap::new(),
            uncommitted: changed?.split_terminator('\0').map(Into::into).collect(),
        };
        for record in index?.split_terminator('\0') {
            checkout.add_tracked(record).await?;
            consume_budget().await;
        }
        let unlisted = wanted.keys().filter(|&path| !checkout.files.contains_key(path));
        checkout.uncommitted.extend(unlisted.cloned());
        checkout.add_uncommitted().await?;
        Ok(checkout)
    }

    /// `record` is `TAG MODE ID STAGE<tab>PATH`.
    async fn add_tracked(&mut self, record: &str) -> Result<()> {
        let (fields, path) = record.split_once('\t').context("Git's list is unreadable")?;
        let [tag, mode, id, _] = fields.split(' ').collect::<Vec<_>>()[..] else {
            anyhow::bail!("Git's list is unreadable");
        };
        let on_disk = self.folder.join(path);
        self.files.insert(path.to_owned(), short_id(id));
        if mode == SUBMODULE_MODE && on_disk.join(".git").exists() {
            // One side may not have fetched a submodule, so compare only its commit and its changes.
            let inner = Box::pin(Self::read(&on_disk, &Files::new())).await?;
            let staged = ["diff", "--cached", "--no-renames", "--name-only", "-z"];
            let staged = git_text(&on_disk, &staged).await?;
            let changed = inner.uncommitted.iter().map(String::as_str);
            for file in changed.chain(staged.split_terminator('\0')) {
                let id = inner.files.get(file).cloned().unwrap_or_default();
                self.files.insert(format!("{path}/{file}"), id);
            }
            self.files.insert(path.to_owned(), inner.head);
        } else if mode == LINK_MODE || (tag != "H" && on_disk.exists()) {
            // Read these from disk: Git skips files marked `assume-unchanged` or `skip-worktree`.
            self.uncommitted.insert(path.to_owned());
        }
        Ok(())
    }

    async fn add_uncommitted(&mut self) -> Result<()> {
        let mut regular_files = Vec::new();
        for path in &self.uncommitted {
            consume_budget().await;
            let on_disk = self.folder.join(path);
            if let Ok(target) = on_disk.read_link() {
                let link = format!("link to {}", target.display());
                self.files.insert(path.clone(), link);
            } else if on_disk.is_file() {
                regular_files.push(path.as_str());
            } else if !on_disk.join(".git").exists() {
                self.files.remove(path);
            }
        }
        for paths in regular_files.chunks(FILES_PER_LAUNCH) {
            let ids = git_text(&self.folder, &[&["hash-object", "--"], paths].concat()).await?;
            let ids = paths.iter().zip(ids.lines());
            self.files.extend(ids.map(|(&path, id)| (path.to_owned(), short_id(id))));
        }
        Ok(())
    }

    /// True for a repository without the app, from which an agent only drives the Mac.
    fn is_unrelated_to(&self, other: Option<&Self>) -> bool {
        let is_apple = |path: &String| {
            path.ends_with(".swift")
                || path.contains(".xcodeproj/")
                || path.contains(".xcworkspace/")
        };
        let is_related = |other: &Self| {
            let is_shared = |(path, id)| other.files.get(path) == Some(id);
            (self.head == other.head && self.head != NO_COMMIT) || self.files.iter().any(is_shared)
        };
        !self.files.keys().any(is_apple) && !other.is_some_and(is_related)
    }
}

async fn git_text(root: &Path, args: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git::read(root, args).await?).into_owned())
}

fn short_id(id: &str) -> String {
    id.chars().take(ID_DIGITS).collect()
}
