//! Answers each kind of MCP request, here or by passing it to another Mac.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, Implementation,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
    SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};

use super::roots::Roots;
use super::{local, resources, results, stdio};
use crate::remote::{Proxy, RemoteFlags};
use crate::session::{Backend, Native, ServerFlags, Settings};
use crate::tools::{ToolCall, table};

/// How long `tools/list` waits for Apple's tools. A later answer is announced with `list_changed`.
const FIRST_LISTING: Duration = Duration::from_secs(2);

const INSTRUCTIONS: &str = "Xcode with verified results, for iOS, macOS and Swift package work. Use it instead of xcodebuild, swift or simctl in a shell. The tools find the project, so nothing needs setting up.
- build: compile, and get each error with its source line.
- test: run unit or UI tests (XCTest, Swift Testing), by name or onlyFailed.
- render_preview: see a SwiftUI view as an image.
- run: launch the app on a simulator, iPhone or Mac, and get its screen, console or crash. It takes the steps of ui too.
- ui: tap, type, scroll and check the screen, with all steps in one call.
- inspect: explain an .xcresult, CI artifact, crash report (.ips) or build log.
- simulator: boot, screenshot, deep link, dark mode, permission, location, push.
- status: schemes, destinations, test plans and tests. report: what a reply left out, warnings, coverage, logs.
- native_tools: Xcode's other tools, such as documentation search, the debugger and project edits.
The first word of a reply is the verdict. Only PASSED is a success; UNVERIFIED means that evidence is missing. After RUNNING, call wait. In a git worktree, pass its path as workspaceIdentifier.";

struct Server {
    /// The state that all calls share. With a remote Mac, it only locates the agent's folder and runs
    /// `inspect`.
    shared: ToolCall,
    remote: Option<Proxy>,
    flags: ServerFlags,
    roots: Roots,
}

/// Serves on stdio until the client has gone. With `--host`, another Mac does the work.
pub async fn serve(
    mut settings: Settings,
    flags: ServerFlags,
    remote: &RemoteFlags,
) -> anyhow::Result<()> {
    let remote =
        (!remote.host.is_empty()).then(|| Proxy::new(remote, &settings, &flags)).transpose()?;
    if remote.is_some() {
        // The remote Mac writes the trace, and the proxy decides which machine the project's path is on.
        (settings.project, settings.trace) = (None, None);
    }
    let shared = ToolCall::new(settings)?;
    let jobs = shared.jobs.clone();
    let served = stdio::serve(Server { shared, remote, flags, roots: Roots::default() }).await;
    jobs.shut_down("the server was shut down").await;
    served
}

impl Server {
    async fn tools(&self) -> Vec<Tool> {
        let (session, lists_all) = (&self.shared.session, self.flags.native == Native::All);
        match &self.remote {
            Some(remote) => {
                let listed = remote.tools(lists_all.then_some(FIRST_LISTING)).await;
                listed.unwrap_or_else(|| table::listed(None))
            }
            None if !lists_all => table::listed(None),
            None if session.settings.backend == Some(Backend::Cli) => {
                table::listed(session.bridge.known_tools())
            }
            None => {
                let listed = tokio::time::timeout(FIRST_LISTING, session.bridge.tools()).await;
                table::listed(listed.ok().and_then(Result::ok).flatten())
            }
        }
    }

    /// Calls `notify` whenever the listed tools change, until it returns false.
    async fn announce_tool_changes<Sent: Future<Output = bool>>(&self, notify: impl Fn() -> Sent) {
        if self.flags.native != Native::All {
            return;
        }
        if let Some(remote) = &self.remote {
            let mut changes = remote.tool_changes();
            while changes.changed().await.is_ok() && notify().await {}
        } else {
            let mut changes = self.shared.session.bridge.tool_changes();
            while changes.changed().await.is_ok() && notify().await {}
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_resources()
            .enable_tools()
            .enable_tool_list_changed()
            .build();
        let identity = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities).with_server_info(identity).with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools().await))
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (session, answers) = (&self.shared.session, params.input_responses.take());
        if let Some(question) = self.roots.learn(session, answers, &context).await {
            return Ok(CallToolResponse::InputRequired(question));
        }
        let remote = self.remote.as_ref().filter(|remote| !remote.runs_here(&self.shared, &params));
        results::of_call(match remote {
            Some(remote) => remote.call_tool(&self.shared, params, &context).await,
            None => local::call_tool(&self.shared, params, self.flags.reply_within, &context).await,
        })
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(resources::listed())
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let read = match &self.remote {
            Some(remote) => remote.read_resource(&request.uri, &context).await,
            None => resources::read(&self.shared, &request.uri).await,
        };
        let internal = |error| ErrorData::internal_error(format!("{error:#}"), None);
        read.map(Into::into).map_err(|error| error.downcast().unwrap_or_else(internal))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let notify = || async { context.peer.notify_tool_list_changed().await.is_ok() };
        self.announce_tool_changes(notify).await;
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.forget().await;
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    /// What `on_initialized` does, for clients of the protocol without sessions.
    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let notify = || async { context.sink().notify_tool_list_changed().await.is_ok() };
        let announce = async {
            self.announce_tool_changes(notify).await;
            std::future::pending().await
        };
        tokio::select! {
            () = context.cancelled() => Ok(()),
            never = announce => never,
        }
    }
}
