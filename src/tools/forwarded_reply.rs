//! Passes on the reply of one of Apple's tools, with `isError` set if it reports a failure.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Reply;
use crate::backend::ui::interaction;
use crate::bridge::payload::{self, Issue};
use crate::model::{Answer, Outcome, TestCounts};
use crate::{bridge, text};

/// `missing` is a required argument that the call left out, which Xcode's own complaint would not name.
pub async fn pass_on(
    tool: &str,
    mut reply: bridge::Reply,
    missing: Option<String>,
    notes: Vec<String>,
) -> Result<Reply> {
    ensure!(
        reply.0.is_object(),
        "Xcode answered {tool} with `{}`, which is no result. Whether the call took effect is unknown.",
        text::shorten(&reply.0.to_string(), 200)
    );
    let refusal = reply.refusal();
    if refusal.is_none()
        && tool.starts_with("DeviceInteraction")
        && let Ok(payload) = reply.payload::<Value>()
    {
        let has_crashed = payload["applicationState"] == "Crashed";
        if let Some(answer) =
            tokio::task::spawn_blocking(move || interaction::inline(&payload)).await?
        {
            return Ok(Reply::Answer(Answer { is_error: has_crashed, ..answer }));
        }
    }
    let fields = reply.payload::<FailureFields>().unwrap_or_default();
    let none_ran =
        fields.counts().filter(|_| is_test(tool)).is_some_and(|counts| counts.ran() == 0);
    let has_failed = refusal.is_some() || none_ran || fields.report_failure(tool);
    let advice = match refusal.map(bridge::Error::from_refusal) {
        Some(approval @ bridge::Error::Approval(_)) => Some(approval.to_string()),
        Some(_) => missing.map(|name| format!("{tool} needs the argument `{name}`.")),
        None => none_ran.then(|| "No test ran. The `test` tool says why.".to_owned()),
    };

    let mut blocks = match reply.0["content"].take() {
        Value::Array(blocks) => blocks,
        Value::Null => Vec::new(),
        other => vec![other],
    };
    blocks
        .extend(advice.into_iter().chain(notes).map(|text| json!({"type": "text", "text": text})));
    reply.0["content"] = blocks.into();
    reply.0["isError"] = has_failed.into();
    Ok(Reply::Forwarded(reply.0))
}

fn is_test(tool: &str) -> bool {
    matches!(tool, "RunAllTests" | "RunSomeTests")
}

/// The fields by which Apple's tools report a failure inside a successful reply. Their types vary by tool.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct FailureFields {
    success: Value,
    result: Value,
    error: Value,
    errors: Value,
    build_result: Value,
    run_result: Value,
    build_errors: Value,
    counts: Value,
    process_identifier: Value,
    launch_session_reference: Value,
    snapshot: Value,
    preview_snapshot_path: Value,
}

impl FailureFields {
    fn report_failure(&self, tool: &str) -> bool {
        let outcome = |sentence: &Value| payload::outcome(sentence.as_str().unwrap_or_default());
        let by_tool = match tool {
            "BuildProject" => outcome(&self.build_result) != Outcome::Succeeded,
            "RunProject" => {
                let issues = Vec::<Issue>::deserialize(&self.build_errors).unwrap_or_default();
                let has_launched =
                    !(self.process_identifier.is_null() && self.launch_session_reference.is_null());
                !payload::issues(issues).errors.is_empty()
                    || match outcome(&self.run_result) {
                        Outcome::Unknown => !has_launched,
                        said => said == Outcome::Failed,
                    }
            }
            "RenderPreview" => {
                self.errors.as_array().is_some_and(|errors| !errors.is_empty())
                    || self.snapshot.is_null() && self.preview_snapshot_path.is_null()
            }
            _ => is_test(tool) && self.counts().is_none_or(|counts| counts.failed > 0),
        };
        by_tool
            || self.success == false
            || self.result == false
            || self.error["message"].is_string()
    }

    fn counts(&self) -> Option<TestCounts> {
        TestCounts::deserialize(&self.counts).ok()
    }
}
