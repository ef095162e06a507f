//! One render, and the checks that it shows what was asked for.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::device::Device;
use super::locate::SourceFile;
use super::options::Overrides;
use super::reply::Rendered;
use super::snapshot::Snapshot;
use crate::apple::swift_source::previews::{self, Definition};
use crate::bridge::{self, Workspace};
use crate::job::Job;
use crate::os::cache;
use crate::picture::Picture;
use crate::request::Request;
use crate::text;

pub const TOOL: &str = "RenderPreview";
pub const PREFERRED_DEVICE: &str = "preferredRenderDestination";
pub const NOT_FOUND: &str = "File not found in project structure";
/// Xcode refuses to begin while packages load, so asking again repeats no work.
const PACKAGES_LOADING: &str = "Waiting for packages to load";
const PACKAGES_MAX_WAIT: Duration = Duration::from_secs(180);
const PACKAGES_FIRST_PAUSE: Duration = Duration::from_millis(250);
const PACKAGES_LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// When Xcode draws the wrong preview, it draws one of the first in the file.
const LIKELY_SUBSTITUTES: usize = 2;

pub struct Renderer<'a> {
    pub workspace: &'a Workspace,
    pub request: &'a Request,
    pub job: &'a Job,
    pub file: &'a SourceFile,
    /// Empty when the file could not be read.
    pub definitions: &'a [Definition],
    /// Passed as Xcode's own `timeout`, whose default is too short for a first render.
    pub timeout_seconds: u64,
    /// The title of Xcode's run destination. Empty when Xcode does not report it.
    pub destination_title: &'a str,
    /// The run destination selects iPhone or iPad, and only this selects the model.
    pub preferred_device: Option<Device>,
}

pub struct Cell {
    pub index: usize,
    pub overrides: Overrides,
    pub reply: Rendered,
    /// The definition that Xcode says it drew.
    pub drawn: Option<usize>,
    pub snapshot: Option<Snapshot>,
    pub problem: Option<Problem>,
}

pub enum Problem {
    Failed(Vec<String>),
    Doubt(String),
}

impl Renderer<'_> {
    /// `number` is the cell's place on its sheet, from 1.
    pub async fn render(
        &mut self,
        number: usize,
        index: usize,
        overrides: &Overrides,
    ) -> Result<Cell> {
        let reply = self.ask_on_destination(index, overrides).await?;
        let drawn = previews::identify(
            self.definitions,
            reply.display_name.as_deref(),
            reply.source_line_number,
        );
        let mut cell = Cell { reply, drawn, ..Cell::blank(index, overrides) };
        cell.problem = failure(&cell).or_else(|| self.doubt(&cell).map(Problem::Doubt));
        let Some(original) = cell.reply.snapshot_path().map(Into::into) else {
            return Ok(cell);
        };
        let copy = self.job.folder().join(format!("{number}.png"));
        let identity = cell.problem.is_none().then(|| self.identity(&cell));
        match tokio::task::spawn_blocking(|| Snapshot::keep(original, copy, identity)).await? {
            Ok(snapshot) => cell.snapshot = Some(snapshot),
            Err(error) => {
                cell.problem = cell.problem.or(Some(Problem::Doubt(format!("{error:#}"))))
            }
        }
        Ok(cell)
    }

    /// Xcode 26 does not say which preview it drew, and can draw an earlier one in its place. So the
    /// earlier ones are drawn too, and a picture that equals one of them is doubted.
    pub async fn rule_out_substitutes(&self, cell: &mut Cell) -> Result<()> {
        let is_unconfirmed = cell.drawn.is_none() && cell.problem.is_none();
        let Some(snapshot) = cell.snapshot.as_mut().filter(|_| is_unconfirmed) else {
            return Ok(());
        };
        for earlier in 0..cell.index.min(LIKELY_SUBSTITUTES) {
            // The next render can overwrite Xcode's own file.
            snapshot.original.clone_from(&snapshot.copy);
            self.job.step("Checking which preview Xcode drew");
            let reply = self.ask(earlier, &cell.overrides).await?;
            let is_comparable = reply.source_line_number == cell.reply.source_line_number;
            let Some(path) = reply.snapshot_path().filter(|_| is_comparable).map(str::to_owned)
            else {
                continue;
            };
            let digest =
                move || Picture::open(Path::new(&path)).map(|picture| cache::name_for(&picture));
            if tokio::task::spawn_blocking(digest)
                .await?
                .is_ok_and(|digest| digest == snapshot.digest)
            {
                cell.problem = Some(Problem::Doubt(format!(
                    "it equals the preview at index {earlier} pixel for pixel, so Xcode may have drawn that one. Move this preview to the top of the file"
                )));
                break;
            }
        }
        Ok(())
    }

    /// The preferred device begins as a guess from the destination's title. When Xcode does not take
    /// it, the preview is drawn again on the fitting device that Xcode offers, or with no preference.
    async fn ask_on_destination(
        &mut self,
        index: usize,
        overrides: &Overrides,
    ) -> Result<Rendered, bridge::Error> {
        let reply = self.ask(index, overrides).await?;
        let devices = self.preferred_device.as_ref().zip(reply.rendered_destination.as_ref());
        if devices.is_none_or(|(preferred, used)| used.satisfies(preferred)) {
            return Ok(reply);
        }
        let fitting =
            reply.offered_devices().iter().filter(|each| each.is_titled(self.destination_title));
        let model_length = |each: &&Device| each.device_model_name.as_ref().map(String::len);
        self.preferred_device = fitting.rev().max_by_key(model_length).cloned();
        self.ask(index, overrides).await
    }

    async fn ask(&self, index: usize, overrides: &Overrides) -> Result<Rendered, bridge::Error> {
        let mut arguments = Value::Object(overrides.arguments());
        arguments["sourceFilePath"] = self.file.navigator_path.as_str().into();
        arguments["previewDefinitionIndexInFile"] = index.into();
        arguments["timeout"] = self.timeout_seconds.into();
        if let Some(device) = &self.preferred_device {
            arguments[PREFERRED_DEVICE] = json!(device);
        }
        let (began, mut pause) = (Instant::now(), PACKAGES_FIRST_PAUSE);
        loop {
            let on_step = |step: &str| self.job.step(step);
            let reply = match self
                .workspace
                .call_long(TOOL, arguments.clone(), &self.job.stop, on_step)
                .await
            {
                Err(bridge::Error::Refused(message)) => Rendered::refused(message),
                reply => reply?,
            };
            if !reply.has_error(PACKAGES_LOADING) || began.elapsed() > PACKAGES_MAX_WAIT {
                return Ok(reply);
            }
            self.job.step("Waiting for Xcode to load packages");
            let waited = self.job.stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            waited.ok_or(bridge::Error::Stopped { may_go_on: false })?;
            pause = PACKAGES_LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn doubt(&self, cell: &Cell) -> Option<String> {
        if cell.reply.snapshot_path().is_none() {
            return Some("Xcode returned neither an image nor an error, as it can while a project loads. Call again".to_owned());
        }
        if let (Some(asked), Some(drawn)) = (self.definitions.get(cell.index), cell.drawn)
            && !previews::can_be(self.definitions, cell.index, drawn)
        {
            return Some(format!(
                "Xcode drew {} in place of {}. Call again, or move that preview to the top of the file",
                self.definitions[drawn].describe(),
                asked.describe()
            ));
        }
        let title = self.destination_title;
        let names_model = self.request.destination.as_ref().is_some_and(|asked| asked.from_call)
            && cell.overrides.preferred_render_destination.is_none()
            && (Device::from_title(title).is_some() || title.starts_with("My Mac"));
        let device = cell.reply.device()?;
        (names_model && cell.reply.is_on_other_device(title))
            .then(|| format!("Xcode drew it on {device}, not on {title}"))
    }

    /// A key for this preview across jobs. It uses the name if there is one, which survives adding a preview
    /// above.
    fn identity(&self, cell: &Cell) -> String {
        let index = cell.drawn.unwrap_or(cell.index);
        let name = self.definitions.get(index).and_then(|each| each.name.as_ref());
        let earlier_namesakes =
            self.definitions.iter().take(index).filter(|each| each.name.as_ref() == name).count();
        let place = if self.definitions.is_empty() { index } else { earlier_namesakes };
        let overrides = Value::Object(cell.overrides.arguments()).to_string();
        let preview = (&self.file.navigator_path, name, place, overrides);
        cache::name_for((&self.request.project.path, preview, cell.reply.device()))
    }
}

impl Cell {
    pub fn blank(index: usize, overrides: &Overrides) -> Self {
        Self {
            index,
            overrides: overrides.clone(),
            reply: Rendered::default(),
            drawn: None,
            snapshot: None,
            problem: None,
        }
    }

    /// Whether every other render of this file would end the same way.
    pub fn blocks_others(&self) -> bool {
        const MARKERS: [&str; 5] = [
            "SchemeBuildError",
            "TimeoutError",
            "PreviewBlockedReason",
            NOT_FOUND,
            PACKAGES_LOADING,
        ];
        MARKERS.iter().any(|marker| self.reply.has_error(marker))
    }
}

fn failure(cell: &Cell) -> Option<Problem> {
    let reply = &cell.reply;
    if reply.has_error(PACKAGES_LOADING) {
        let waited = text::duration(PACKAGES_MAX_WAIT.as_secs_f64());
        return Some(Problem::Doubt(format!(
            "Xcode was still loading packages after {waited}. Call again"
        )));
    }
    let is_timeout = |error: &&str| error.contains("TimeoutError") && !error.contains("error: ");
    if let Some(error) = reply.errors().find(is_timeout) {
        return Some(Problem::Doubt(format!(
            "Xcode's render timed out. A second call is usually quicker\n{error}"
        )));
    }
    let errors = reply.errors().map(str::to_owned);
    let errors: Vec<String> = errors.chain(reply.unsupported(&cell.overrides)).collect();
    (!errors.is_empty()).then_some(Problem::Failed(errors))
}
