//! Decides whether a call is about a checkout here, which is mirrored, or about one on the Mac.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::paths::PathMap;
use super::protocol::Greeting;
use super::snapshot::Snapshots;
use super::sync::Mirrors;
use crate::os::file;
use crate::project::checkout::{CHECKOUT_KEY, CallerCheckout, Checkout, FOLDERS_KEY};
use crate::project::{
    NoProject, defaults, has_linked_worktrees, is_linked_worktree, project_checkout,
};
use crate::request;
use crate::session::Session;
use crate::tools::{ToolCall, project_job, table};

/// The tools that read nothing of the checkout, and so need no copy first.
const NEED_NO_COPY: [&str; 5] = ["wait", "report", "ui", "inspect", "native_tools"];

/// What is sent along with one call, and what is needed to read its reply.
#[derive(Clone, Default)]
pub struct Placement {
    pub meta: Map<String, Value>,
    /// `None` for a call about a checkout on the Mac.
    pub paths: Option<PathMap>,
    pub sent: Option<SentCheckout>,
    /// Sentences for the reply.
    pub notes: Vec<String>,
}

/// A checkout as it was sent to the Mac.
#[derive(Clone)]
pub struct SentCheckout {
    pub snapshots: Snapshots,
    pub commit: String,
    /// The project that the call is about or, failing that, the checkout.
    pub project: PathBuf,
}

/// What a call is about, as far as this machine can tell.
enum Subject {
    /// `is_inferred` if the project was searched for, and not named.
    Checkout {
        root: PathBuf,
        project: Option<PathBuf>,
        is_inferred: bool,
    },
    OutsideGit {
        folder: PathBuf,
        has_project: bool,
    },
    OnTheMac,
}

/// False if `--project` is a path on the Mac, whatever the Mac holds.
pub fn may_mirror(project: Option<&Path>) -> bool {
    project.is_none_or(|path| !path.starts_with("~") && path.exists())
}

/// An absolute `--project` that both machines have is the Mac's, unless we are working in it.
pub fn mirrors(project: Option<&Path>, greeting: &Greeting) -> bool {
    let is_own = |path: &Path| {
        let working = std::env::current_dir().ok().and_then(|folder| repository_of(&folder));
        path.is_relative() || working.is_some() && working == repository_of(path)
    };
    may_mirror(project) && project.is_none_or(|path| !greeting.has_project || is_own(path))
}

/// The variables that set defaults, as `NAME=value`, with paths in a checkout translated.
pub fn default_variables(mirrors: Option<&Mirrors>) -> Vec<String> {
    let translated = |assignment: &str| {
        let (name, value) = assignment.split_once('=')?;
        let path = Some(Path::new(value)).filter(|path| path.is_absolute())?;
        Some(format!("{name}={}", paths_around(mirrors?, path)?.to_mac(value)))
    };
    defaults::assignments().into_iter().map(|each| translated(&each).unwrap_or(each)).collect()
}

/// Copies the checkout if `tool` needs that. `named` is the project that the call itself names.
pub async fn place(
    call: &ToolCall,
    mirrors: Option<Arc<Mirrors>>,
    includes: &[String],
    tool: &str,
    named: Option<String>,
) -> Result<Placement> {
    let folders = call.session.search_folders();
    let starts_job = table::starts_job(tool) && !NEED_NO_COPY.contains(&tool);
    let Some(mirrors) = mirrors else {
        return Ok(for_checkout_on_mac(&folders, starts_job).await);
    };
    let found = call.blocking(move |session| Ok(find_subject(session, named))).await?;
    let (root, project, is_inferred) = match found {
        Subject::Checkout { root, project, is_inferred } => (root, project, is_inferred),
        Subject::OnTheMac => return Ok(for_checkout_on_mac(&folders, starts_job).await),
        Subject::OutsideGit { folder, has_project } => {
            let problem = format!(
                "{} is in no Git checkout, and Git decides which files are copied to {}. Run `git init` there, or give `--project` a path on the Mac.",
                folder.display(),
                mirrors.host.name()
            );
            // A command such as `simctl list` needs no project.
            ensure!(!starts_job || tool == "exec" && !has_project, problem);
            let notes = Vec::from_iter(has_project.then_some(problem));
            return Ok(Placement { notes, ..for_checkout_on_mac(&[], false).await });
        }
    };
    let snapshots = Snapshots::of(&root, includes)?;
    // These do not depend on the call, since concurrent calls share them on the Mac.
    let in_mirror = |folder: &PathBuf| {
        let folder = folder.canonicalize().ok()?;
        paths_around(&mirrors, &folder)?.in_mirror(&folder)
    };
    let mut placement =
        Placement { paths: Some(mirrors.paths_of(&snapshots)), ..Placement::default() };
    placement.meta.insert(
        FOLDERS_KEY.to_owned(),
        json!(Vec::from_iter(folders.iter().filter_map(in_mirror))),
    );
    if starts_job && is_inferred && has_linked_worktrees(&root) {
        placement.notes.push(project_job::worktree_note(&root));
    }
    if starts_job || project.is_some() && !NEED_NO_COPY.contains(&tool) {
        // In a task of its own, a long first copy goes on after a client has given up on the call.
        let sent = snapshots.clone();
        let commit = tokio::spawn(async move { mirrors.update(&sent).await }).await??;
        let code =
            CallerCheckout::Mirrored { mirror: snapshots.name.clone(), commit: commit.clone() };
        placement.meta.insert(CHECKOUT_KEY.to_owned(), json!(code));
        placement.sent = Some(SentCheckout { snapshots, commit, project: project.unwrap_or(root) });
    }
    Ok(placement)
}

/// The translation for the checkout that holds `path`, if one does.
pub fn paths_around(mirrors: &Mirrors, path: &Path) -> Option<PathMap> {
    Some(mirrors.paths_of(&Snapshots::of(&top_checkout(path)?, &[]).ok()?))
}

/// For a project that the user keeps on the Mac: a job compares it with the first checkout in `folders`.
async fn for_checkout_on_mac(folders: &[PathBuf], starts_job: bool) -> Placement {
    let mut placement = Placement::default();
    placement.meta.insert(FOLDERS_KEY.to_owned(), json!([]));
    if starts_job && let Some(root) = folders.iter().find_map(|folder| project_checkout(folder)) {
        let described = serde_json::to_value(Checkout::describe(root).await);
        let unreadable =
            |error: serde_json::Error| json!(CallerCheckout::Unreadable(error.to_string()));
        placement.meta.insert(CHECKOUT_KEY.to_owned(), described.unwrap_or_else(unreadable));
    }
    placement
}

fn find_subject(session: &Session, named: Option<String>) -> Subject {
    let named = named.filter(|named| !project_job::is_xcode_id(session, named));
    let (mut has_project, mut is_inferred) = (true, false);
    let project = named.map(|named| request::absolute_path(session, &named)).or_else(|| {
        let found = request::find_project_and_defaults(session, None).ok()?;
        has_project = !found.project.as_ref().is_err_and(|error| error.is::<NoProject>());
        let default = found.defaults.project().map(|entry| found.defaults.path(entry));
        is_inferred = default.is_none();
        default.or(found.project.ok().map(|project| project.path))
    });
    if let Some(project) = project {
        return match top_checkout(&project) {
            Some(root) => Subject::Checkout { root, project: Some(project), is_inferred },
            None if project.exists() => Subject::OutsideGit { folder: project, has_project },
            None => Subject::OnTheMac,
        };
    }
    // Several projects, or one that has yet to be generated.
    let mut folders = session.search_folders();
    match folders.iter().find_map(|folder| top_checkout(folder)) {
        Some(root) => {
            Subject::Checkout { project: has_project.then(|| root.clone()), root, is_inferred }
        }
        None => Subject::OutsideGit { folder: folders.swap_remove(0), has_project },
    }
}

/// The checkout that holds `path`. For a submodule it is the outermost one, whose files it may need.
fn top_checkout(path: &Path) -> Option<PathBuf> {
    let real = path.ancestors().find_map(|above| above.canonicalize().ok())?;
    let mut root = project_checkout(&real)?;
    while root.join(".git").is_file()
        && !is_linked_worktree(root)
        && let Some(outer) = root.parent().and_then(project_checkout)
    {
        root = outer;
    }
    Some(root.to_owned())
}

/// The `.git` folder that all worktrees of the checkout around `path` share.
fn repository_of(path: &Path) -> Option<PathBuf> {
    let root = top_checkout(path)?;
    let git = root.join(".git");
    if !is_linked_worktree(&root) {
        return git.canonicalize().ok();
    }
    let link = file::read_to_string(git).ok()?;
    root.join(link.strip_prefix("gitdir:")?.trim()).join("../..").canonicalize().ok()
}
