//! `ui`: reads a simulator's screen, and plays steps on it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::call::{Reply, ToolCall};
use super::simulator;
use super::steps::{self, StepSchema};
use crate::apple::simctl::Simulator;
use crate::backend::app::observation::has_running_app;
use crate::backend::sharing::{device_lock, installs};
use crate::backend::ui::{UiCall, UiOptions, step};
use crate::job::{Access, JobSpec};
use crate::model::{Evidence, Operation};
use crate::os::cache;
use crate::request;

#[derive(Deserialize, JsonSchema)]
pub struct UiArgs {
    /// One verb each. A target is a ref (@3), #identifier, label or x,y. None: read the screen
    #[serde(default)]
    #[schemars(with = "Vec<StepSchema>")]
    steps: Vec<Value>,
    #[serde(flatten)]
    common: CommonArgs,
}

#[derive(Debug, clap::Args)]
pub struct ShellArgs {
    /// A step or a list of steps as JSON, such as '{"tap": "Sign in"}'; - reads them from stdin
    #[arg(value_name = "STEP")]
    steps: Vec<String>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Debug, Deserialize, JsonSchema, clap::Args)]
struct CommonArgs {
    /// List only the elements with this text, off screen too
    #[arg(long, value_name = "TEXT")]
    find: Option<String>,
    /// Attach a picture
    #[serde(default)]
    #[arg(long)]
    screenshot: bool,
    /// Save a video of the steps
    #[serde(default)]
    #[arg(long)]
    record: bool,
    /// Simulator name or UDID; default: the one in use
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
}

pub async fn call(call: ToolCall, UiArgs { steps, common }: UiArgs) -> Result<Reply> {
    let CommonArgs { find, screenshot, record, device } = common;
    let options = UiOptions { steps: step::parse(&steps)?, find, screenshot, record };
    let simulator = choose_simulator(&call, device.as_deref()).await?;
    // A simulator can be driven without a project.
    let project = call.blocking(|session| Ok(request::find_project(session, None).ok())).await?;
    let project = project.map(|project| project.path);
    let folder = project.clone().unwrap_or_else(|| call.session.first_search_folder());
    let identity = cache::name_for((&simulator.device.udid, &options));
    let mut spec = JobSpec::new(Operation::Ui, folder, Access::Reads, &identity);
    spec.time_limit += options.timeouts();
    let checkout = simulator::current_checkout(&call).await?;
    call.clone().start_job(spec, |job| async move {
        job.update_context(|context| context.destination = Some(simulator.device.title()));
        device_lock::take(&simulator.device.udid, &job).await;
        if let Some(doubt) = installs::doubt_if_replaced(&simulator.device.udid, &checkout) {
            return Ok(Evidence::doubtful(doubt).into());
        }
        let ToolCall { session, launches, ui: memory, .. } = &call;
        UiCall {
            session,
            backend: session.settings.backend.unwrap_or_default(),
            launches,
            memory,
            job: &job,
            simulator: &simulator,
            project,
            options: &options,
        }
        .perform()
        .await
    })
}

/// The one that is named, else the one that `run` last used, else the `simulator` tool's choice.
async fn choose_simulator(call: &ToolCall, named: Option<&str>) -> Result<Simulator> {
    if let Some(last) = call.ui.last_launch_simulator().filter(|_| named.is_none()) {
        // This spares the slow `simctl list`.
        if has_running_app(&last.device.udid) {
            return Ok(last);
        }
        if let Ok(simulator) = simulator::find_booted(call, Some(&last.device.udid)).await {
            return Ok(simulator);
        }
    }
    simulator::find_booted(call, named).await
}

pub async fn call_from_shell(
    call: ToolCall,
    ShellArgs { steps: given, common }: ShellArgs,
) -> Result<Reply> {
    self::call(call, UiArgs { steps: steps::from_shell(given)?, common }).await
}
