//! `run`: builds an app, launches it, checks that it is alive a moment later, and plays any steps.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::call::{Reply, ToolCall};
use super::project_job::{self, ProjectJob};
use super::steps::{self, StepSchema};
use super::variables;
use crate::apple::devicectl::Problem;
use crate::apple::simctl::Simulator;
use crate::backend::LaunchOptions;
use crate::backend::app::observation::{self, OnDrawn};
use crate::backend::app::record::AppRecord;
use crate::backend::app::{bridged, launch};
use crate::backend::route::{self, Need, Route};
use crate::backend::sharing::device_lock;
use crate::backend::ui::{FirstScreen, UiCall, UiOptions, step};
use crate::backend::xcode::PlanUse;
use crate::job::Job;
use crate::model::{Doubt, Findings, Operation, Outcome};
use crate::os::cache;
use crate::project::choice::Purpose;
use crate::project::defaults::{self, Key};
use crate::project::sources::SourceScope;
use crate::request::{ContextArgs, Overrides, Request};

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
#[serde(rename_all = "camelCase")]
pub struct RunArgs {
    #[serde(flatten)]
    #[command(flatten)]
    pub context: ContextArgs,
    /// The app's variables, by name
    #[serde(default, deserialize_with = "variables::deserialize")]
    #[schemars(with = "Option<Map<String, Value>>")]
    #[arg(long, value_name = "NAME=VALUE", value_parser = variables::assignment, help = "Set a variable for the app")]
    env: Vec<(String, String)>,
    /// Arguments for the app
    #[serde(default)]
    #[arg(last = true, value_name = "ARG")]
    pub launch_args: Vec<String>,
    /// Delete the app and its data first
    #[serde(default)]
    #[arg(long)]
    fresh: bool,
    /// Steps to play after the launch, as for ui
    #[serde(default)]
    #[schemars(with = "Vec<StepSchema>")]
    #[arg(skip)]
    steps: Vec<Value>,
    /// A step to play after the launch, as for `xcproof ui`
    #[serde(skip)]
    #[arg(long = "step", value_name = "STEP")]
    shell_steps: Vec<String>,
}

struct RunOptions {
    launch: LaunchOptions,
    ui: UiOptions,
}

/// Tells two calls apart without showing what their steps type.
impl fmt::Debug for RunOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.launch, cache::name_for(&self.ui))
    }
}

pub async fn call(call: ToolCall, args: RunArgs) -> Result<Reply> {
    let steps = step::parse(&[args.steps, steps::from_shell(args.shell_steps)?].concat())?;
    let (mut request, defaults) =
        project_job::resolve(&call, args.context, Overrides::default()).await?;
    request.drop_test_defaults();
    request.purpose = Purpose::Run;
    let mut env = match defaults.get(Key::Env).map(|entry| &entry.value) {
        Some(defaults::Value::Map(env)) => env.clone(),
        _ => BTreeMap::new(),
    };
    env.extend(args.env);
    variables::check(&env)?;
    ensure!(
        !args.launch_args.iter().any(|text| text.contains('\0')),
        "`launchArgs` cannot hold a NUL character."
    );
    let bundle_id = defaults.text(Key::BundleId).map(str::to_owned);
    let has_steps = !steps.is_empty();
    let options = RunOptions {
        launch: LaunchOptions {
            args: args.launch_args,
            env,
            fresh: args.fresh,
            bundle_id,
            has_steps,
        },
        ui: UiOptions { steps, screenshot: true, ..UiOptions::default() },
    };
    let (operation, scope) = (Operation::Run, SourceScope::Product);
    ProjectJob { operation, scope, request, options }.start(call, run)
}

async fn run(
    call: ToolCall,
    request: Request,
    options: RunOptions,
    job: Arc<Job>,
) -> Result<Findings> {
    let (on_drawn, drawn) = oneshot::channel::<Simulator>();
    let look = async {
        let Ok(simulator) = drawn.await else { return (None, None) };
        call.ui.note_launch(&simulator);
        let screen = match options.launch.has_steps {
            true => None,
            false => FirstScreen::read(&call.session, &simulator.device.udid, &job).await,
        };
        (Some(simulator), screen)
    };
    // Boxed, since these futures together would overflow the stack of a debug build.
    let launch = Box::pin(launch(&call, &request, &options.launch, on_drawn, &job));
    let (launched, (simulator, screen)) = tokio::join!(launch, Box::pin(look));
    let mut findings = launched?;
    call.ui.secrets.erase_from_console(AppRecord::in_folder(&job.folder()).as_ref()).await;
    let mut messages = findings.evidence.errors.iter().map(|error| &error.message);
    if let Some(problem) = messages.find_map(|message| Problem::named_in(message)) {
        job.note(problem.remedy("UDID"));
    }
    if findings.evidence.outcome != Outcome::Succeeded {
        return Ok(findings);
    }
    findings.attachments.screen.extend(screen.iter().flat_map(|it| it.show(&call.ui, &job)));
    if !options.launch.has_steps {
        return Ok(findings);
    }
    let played = async {
        ensure!(findings.evidence.doubts.is_empty(), "The launch is in doubt.");
        let simulator =
            simulator.context("`steps` need a simulator. Name one with `destination`.")?;
        device_lock::take(&simulator.device.udid, &job).await;
        UiCall {
            session: &call.session,
            backend: request.backend,
            launches: &call.launches,
            memory: &call.ui,
            job: &job,
            simulator: &simulator,
            project: Some(request.project.path.clone()),
            options: &options.ui,
        }
        .perform()
        .await
    };
    match Box::pin(played).await {
        Ok(played) => return Ok(with_steps(findings, played)),
        Err(error) => {
            findings.evidence.doubt(Doubt::with_detail("no step was run", format!("{error:#}")))
        }
    }
    Ok(findings)
}

async fn launch(
    ToolCall { session, launches, ui, .. }: &ToolCall,
    request: &Request,
    options: &LaunchOptions,
    on_drawn: OnDrawn,
    job: &Job,
) -> Result<Findings> {
    // Xcode runs with the scheme's own arguments and variables, and takes no others.
    let need = match (options.args.is_empty(), options.env.is_empty()) {
        _ if options.fresh => Need::Cli("`fresh`"),
        (false, _) => Need::Cli("`launchArgs`"),
        (_, false) => Need::Cli("`env`"),
        _ => Need::Tool(bridged::TOOL),
    };
    // An app can print a password that it saved before this launch.
    let mask = &|text: &mut String| ui.secrets.mask(text);
    match route::choose(session, request, Some(need), job).await? {
        Route::Xcode(xcode) => {
            let run = bridged::run(&xcode, options, launches, on_drawn, mask);
            xcode.in_context(PlanUse::WithoutPlan, run).await
        }
        Route::Cli => launch::run(session, request, options, launches, on_drawn, mask, job).await,
    }
}

/// Lets the steps decide the outcome of a good launch. Their screen and console replace the launch's.
fn with_steps(
    mut launched: Findings,
    Findings { evidence, attachments, .. }: Findings,
) -> Findings {
    let running = launched.attachments.summary.take();
    let running = running.filter(|_| evidence.outcome != Outcome::Failed);
    let summary = Vec::from_iter(running.into_iter().chain(attachments.summary)).join("; ");
    launched.evidence.excerpts.clear();
    launched.attachments.images = attachments.images;
    launched.attachments.screen = attachments.screen;
    observation::after_build(launched, evidence, summary)
}
