//! What a call changed in Xcode's toolbar. The record stays on disk until the selection is restored, so that
//! the project's next job can restore it if this process is killed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Xcode;
use super::active::{Active, PlanUse, ToolbarSetting};
use crate::bridge::{self, Workspace};
use crate::os::cache::{self, JsonFile};

const SWITCHED_BACK: &str = "An interrupted job had left its scheme, plan or destination selected, so xcproof first switched back.";

#[derive(Default, Serialize, Deserialize)]
pub struct Switches {
    /// What was selected before the call.
    before: Active,
    /// What the call left selected.
    selected: Active,
    /// Each switched setting with its previous value, oldest first.
    undo: Vec<(ToolbarSetting, String)>,
}

impl Switches {
    pub fn starting_from(before: Active) -> Self {
        Self { before, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.undo.is_empty()
    }

    pub fn add(&mut self, setting: ToolbarSetting, previous: &str) {
        self.undo.push((setting, previous.to_owned()));
    }

    /// Do not restore a setting that someone else has changed.
    pub fn drop_changed_since(&mut self, now: &Active) {
        let holds = |setting| now.get(setting) == self.selected.get(setting);
        self.undo.retain(|&(setting, _)| holds(ToolbarSetting::Scheme) && holds(setting));
        if !holds(ToolbarSetting::Destination) {
            self.before.destination = None;
        }
    }

    /// Undoes the switches and deletes their record. If one fails, `note` is told and the record stays.
    /// `keeps_destination` leaves a destination that moves with the scheme.
    async fn revert(
        self,
        workspace: &Workspace,
        project: &Path,
        keeps_destination: bool,
        mut note: impl FnMut(String),
    ) -> Result<(), bridge::Error> {
        let Self { before, undo: mut pending, .. } = self;
        let mut outcome = Ok(());
        while let Some((setting, previous)) = pending.pop() {
            match setting.switch(workspace, &previous).await {
                Err(error) => {
                    note(format!(
                        "Xcode's {} could not be put back to `{previous}`.",
                        setting.name()
                    ));
                    outcome = Err(error);
                }
                // Switching the scheme can move the plan and the destination.
                Ok(now) if setting == ToolbarSetting::Scheme => {
                    let moved = [ToolbarSetting::Plan, ToolbarSetting::Destination]
                        .into_iter()
                        .filter(|&other| {
                            now.get(other) != before.get(other)
                                && !(other == ToolbarSetting::Destination && keeps_destination)
                        });
                    pending.extend(
                        moved.filter_map(|other| Some((other, before.get(other)?.to_owned()))),
                    );
                }
                Ok(_) => {}
            }
        }
        outcome.inspect(|()| record_file(workspace, project).remove())
    }
}

impl Xcode<'_> {
    /// Stores `switches` with what they select. A cache that cannot be written does not stop the job.
    pub(super) fn record(&self, switches: &mut Switches, selected: Active) {
        switches.selected = selected;
        if !switches.is_empty() {
            let _ = record_file(&self.workspace, &self.request.project.path).store(switches);
        }
    }

    pub(super) async fn restore_after_killed_job(&self) -> Result<(), bridge::Error> {
        let notes = restore_after_killed_job(&self.workspace, &self.request.project.path).await?;
        notes.into_iter().for_each(|note| self.job.note(note));
        Ok(())
    }

    pub(super) async fn restore_selection(&self, switches: Switches) -> Result<(), bridge::Error> {
        let is_from_default = self.request.destination.as_ref().is_some_and(|it| !it.from_call);
        let project = &self.request.project.path;
        switches.revert(&self.workspace, project, is_from_default, |note| self.job.note(note)).await
    }
}

/// Restores the selection that an earlier job left behind, and returns notes on it. That job has ended,
/// since the caller holds the project's lock.
pub async fn restore_after_killed_job(
    workspace: &Workspace,
    project: &Path,
) -> Result<Vec<String>, bridge::Error> {
    let Some(mut switches) = record_file(workspace, project).load::<Switches>() else {
        return Ok(Vec::new());
    };
    let mut now = Active::read(workspace, PlanUse::WithPlan).await?;
    // A destination that Xcode was too slow to name, then or now, counts as unchanged.
    if now.destination.is_none() || switches.selected.destination.is_none() {
        now.destination.clone_from(&switches.selected.destination);
    }
    switches.drop_changed_since(&now);
    let (mut notes, has_switched) = (Vec::new(), !switches.is_empty());
    match switches.revert(workspace, project, false, |note| notes.push(note)).await {
        // A scheme or device that no longer exists must not block every later job.
        Ok(()) | Err(bridge::Error::Refused(_)) => record_file(workspace, project).remove(),
        Err(error) => return Err(error),
    }
    if has_switched && notes.is_empty() {
        notes.push(SWITCHED_BACK.to_owned());
    }
    Ok(notes)
}

/// The key is not the workspace id, which changes. A project's window and its headless entry have separate
/// selections, so each gets a record.
fn record_file(workspace: &Workspace, project: &Path) -> JsonFile {
    let name = cache::name_for((project, bridge::is_headless(&workspace.id)));
    JsonFile::new("switches-1", name + ".json")
}
