//! `render_preview`: one SwiftUI preview, or several on a labelled sheet.

mod by_type;
mod dependencies;
mod device;
mod locate;
mod options;
mod present;
mod render;
mod reply;
mod snapshot;
mod staleness;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::call::{Reply, ToolCall};
use super::project_job::{self, ProjectJob};
use crate::apple::swift_source::Source;
use crate::apple::swift_source::previews::{self, Definition};
use crate::backend::route::{self, Need};
use crate::backend::xcode::{PlanUse, Xcode};
use crate::bridge::Workspace;
use crate::job::Job;
use crate::model::{Attachments, Findings, Operation};
use crate::os::{cache, file};
use crate::project::sources::SourceScope;
use crate::request::{self, Request};
use crate::session::Backend;
use crate::text;
use device::Device;
use options::Overrides;
pub use options::{PreviewArgs, PreviewOptions};
use render::{Cell, NOT_FOUND, PREFERRED_DEVICE, Problem, Renderer, TOOL};
use staleness::Previewed;

/// A larger file is still drawn, but without checking which preview Xcode drew.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub async fn call(call: ToolCall, args: PreviewArgs) -> Result<Reply> {
    let (mut request, _) =
        project_job::resolve(&call, args.context, request::Overrides::default()).await?;
    request.drop_test_defaults();
    let (operation, scope) = (Operation::Preview, SourceScope::Product);
    ProjectJob { operation, scope, request, options: *args.options }.start(call, preview)
}

async fn preview(
    call: ToolCall,
    request: Request,
    options: PreviewOptions,
    job: Arc<Job>,
) -> Result<Findings> {
    let combinations = options.combinations()?;
    ensure!(
        request.backend != Backend::Cli,
        "Previews need Xcode's bridge, and the backend is `cli`. Pass `backend: \"xcode\"`, or use `run` for a screenshot."
    );
    let xcode = route::bridge_only(&call.session, &request, Some(Need::Tool(TOOL)), &job).await?;
    check_support(&xcode.workspace, &combinations[0])?;
    xcode.in_context(PlanUse::WithoutPlan, draw(&xcode, &options, &combinations)).await
}

async fn draw(
    xcode: &Xcode<'_>,
    options: &PreviewOptions,
    combinations: &[Overrides],
) -> Result<Findings> {
    let Xcode { session, workspace, request, job } = xcode;
    let folders = session.search_folders();
    let (mut given, mut of_type) = (options.source_file_path.clone(), Vec::new());
    if by_type::is_type_name(&given) {
        let project = request.project.clone();
        let found = tokio::task::spawn_blocking(move || by_type::find(&project, &given)).await??;
        (given, of_type) = (found.file.display().to_string(), found.indexes);
    }
    let file = locate::locate(workspace, &given, request.project.folder(), &folders).await?;
    let name = file.navigator_path.rsplit('/').next().unwrap_or_default().to_owned();
    let on_disk = file.disk_path.clone();
    let scanned = tokio::task::spawn_blocking(move || scan(&on_disk?)).await?;
    let (digest, definitions) = scanned.unzip();
    let indexes = indexes(options, &name, definitions.as_deref(), of_type)?;
    options::check_count(indexes.len() * combinations.len())?;
    let definitions = definitions.unwrap_or_default();

    let limit =
        request.time_limit.unwrap_or(Operation::Preview.default_time_limit()).as_secs().max(1);
    let title = job.context().destination.unwrap_or_default();
    let selects_device = request.destination.is_some()
        && combinations[0].preferred_render_destination.is_none()
        && workspace.accepts(TOOL, PREFERRED_DEVICE);
    let mut renderer = Renderer {
        destination_title: &title,
        preferred_device: Device::from_title(&title).filter(|_| selects_device),
        workspace,
        request,
        job,
        file: &file,
        definitions: &definitions,
        timeout_seconds: options.timeout.map_or(limit, u64::from),
    };
    // Lets a sheet that runs out of time show the cells it has.
    let _cleanup = job.cleanup_guard();
    let mut cells = render_all(&mut renderer, &indexes, combinations).await?;
    ensure!(
        !cells[0].reply.has_error(NOT_FOUND),
        "Xcode said \"{NOT_FOUND}\" for `{}`. Tried the navigator path `{}`, which XcodeGlob gave. Check that the file belongs to a target of this scheme, or call again if it is new.",
        text::shorten(&options.source_file_path, 400),
        file.navigator_path
    );
    note_uncertainties(&cells, &definitions, &title, job);

    let (folder, is_single) = (job.folder(), indexes.len() * combinations.len() == 1);
    let previewed = Previewed {
        project: request.project.path.clone(),
        name,
        disk_path: file.disk_path,
        digest,
    };
    let shown = tokio::task::spawn_blocking(move || {
        previewed.check(&mut cells, &folder);
        match &mut cells[..] {
            [only] if is_single => present::single(&previewed.name, &definitions, only),
            cells => present::sheet(&previewed.name, &definitions, cells, &folder),
        }
    });
    let shown = shown.await??;
    let attachments = Attachments {
        summary: Some(shown.summary),
        notes: shown.notes,
        images: Vec::from_iter(shown.image),
        ..Attachments::default()
    };
    Ok(Findings { attachments, ..shown.evidence.into() })
}

/// Refuses an argument that this Xcode lacks, since Xcode would silently ignore it.
fn check_support(workspace: &Workspace, overrides: &Overrides) -> Result<()> {
    if let Some(argument) =
        overrides.arguments().keys().find(|argument| !workspace.accepts(TOOL, argument))
    {
        let (what, version) = match argument.as_str() {
            "previewVariantOverrides" => ("variants", "26.5"),
            "previewLocalizationOverride" => ("a locale", "27"),
            "previewCanvasControlOverrides" => ("canvas controls", "27"),
            _ => ("that setting", "27.2"),
        };
        bail!(
            "This Xcode's {TOOL} has no `{argument}`, so it cannot draw with {what}. Leave that out, or use Xcode {version} or later."
        );
    }
    Ok(())
}

/// The hash of a file's content, and its previews. It blocks.
fn scan(path: &Path) -> Option<(String, Vec<Definition>)> {
    let code = file::read_within(path, MAX_SOURCE_BYTES).ok()?;
    let code = String::from_utf8_lossy(&code);
    Some((cache::name_for(&code), previews::definitions(&Source::new(&code))))
}

/// `of_type` are the previews of the type that the call names, if it names one.
fn indexes(
    options: &PreviewOptions,
    name: &str,
    definitions: Option<&[Definition]>,
    of_type: Vec<usize>,
) -> Result<Vec<usize>> {
    let index = options.preview_definition_index_in_file.or(of_type.first().copied()).unwrap_or(0);
    match definitions {
        None if options.all_previews => bail!(
            "`allPreviews` has to read {name}, and cannot find it on disk. Pass its full path."
        ),
        // If no preview was found in the file, let Xcode decide.
        None | Some([]) => Ok(vec![index]),
        Some(_) if options.all_previews && !of_type.is_empty() => Ok(of_type),
        Some(all) if options.all_previews => Ok((0..all.len()).collect()),
        Some(all) if index < all.len() => Ok(vec![index]),
        Some(all) => {
            let listed: Vec<String> = all
                .iter()
                .enumerate()
                .map(|(index, each)| format!("{index} is {}", each.describe()))
                .collect();
            bail!("{name} has no preview at index {index}: {}.", text::list(&listed, 16))
        }
    }
}

/// Renders one at a time, since Xcode forbids other renders during one in another locale. Never empty.
async fn render_all(
    renderer: &mut Renderer<'_>,
    indexes: &[usize],
    combinations: &[Overrides],
) -> Result<Vec<Cell>> {
    let total = indexes.len() * combinations.len();
    let mut cells: Vec<Cell> = Vec::new();
    let mut obstacle: Option<String> = None;
    for &index in indexes {
        // Xcode skips previews in an inactive `#if`, so it can reach the last one early.
        let is_last = |cell: &Cell| {
            cell.problem.is_none() && cell.drawn.is_some() && cell.drawn.as_ref() == indexes.last()
        };
        if cells.iter().any(is_last) {
            break;
        }
        for overrides in combinations {
            let number = cells.len() + 1;
            if obstacle.is_none() {
                renderer.job.step(&format!("Rendering {number} of {total}"));
                let rendered = async {
                    let mut cell = renderer.render(number, index, overrides).await?;
                    // A sheet of all previews compares its own cells.
                    if indexes.len() == 1 {
                        renderer.rule_out_substitutes(&mut cell).await?;
                    }
                    anyhow::Ok(cell)
                };
                match rendered.await {
                    Ok(mut cell) => {
                        if let Some(snapshot) = cell.snapshot.as_mut().filter(|_| total > 1) {
                            snapshot.picture = None;
                        }
                        obstacle =
                            cell.blocks_others().then(|| format!("not tried after cell {number}"));
                        cells.push(cell);
                        continue;
                    }
                    Err(error) if cells.is_empty() => return Err(error),
                    Err(error) => obstacle = Some(format!("not drawn: {error}")),
                }
            }
            cells.push(Cell {
                problem: obstacle.clone().map(Problem::Doubt),
                ..Cell::blank(index, overrides)
            });
        }
    }
    Ok(cells)
}

fn note_uncertainties(cells: &[Cell], definitions: &[Definition], title: &str, job: &Job) {
    let Some(cell) = cells.iter().find(|cell| cell.problem.is_none()) else {
        return;
    };
    if cell.drawn.is_none() && definitions.len() > 1 && cell.reply.source_line_number.is_some() {
        job.note("Xcode's name and line for the preview match none in the file on disk.");
    }
    if cell.reply.is_on_other_device(title) {
        job.note(format!("Drawn on {}.", cell.reply.device().unwrap_or_default()));
    }
}
