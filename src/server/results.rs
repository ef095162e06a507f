//! Our results as MCP wants them: one text block, then images, and never `structuredContent`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ErrorData};
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Answer, Image};
use crate::report::render::{self, MAX_REPLY, Reader};
use crate::report::{Report, Verdict};
use crate::text;

pub fn report(report: &Report) -> CallToolResult {
    let content = content(&render::text(report, Reader::Mcp), &report.images);
    if report.verdict == Verdict::Passed {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    }
}

pub fn answer(answer: impl Into<Answer>) -> CallToolResult {
    let Answer { text, images, is_error } = answer.into();
    let content = content(&text, &images);
    if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

/// Converts another server's result, keeping every part that is valid.
pub fn forwarded(mut result: Value) -> CallToolResult {
    let blocks = result["content"].as_array_mut().map(std::mem::take).unwrap_or_default();
    let mut forwarded = CallToolResult::success(blocks.into_iter().map(block).collect());
    forwarded.structured_content =
        Some(result["structuredContent"].take()).filter(|it| !it.is_null());
    forwarded.meta = serde_json::from_value(result["_meta"].take()).unwrap_or_default();
    forwarded.is_error = Some(result["isError"] == true);
    forwarded
}

/// A block that clients would reject becomes text.
fn block(mut block: Value) -> ContentBlock {
    // Move the text of a plain block, to avoid copying a large one twice.
    if block["type"] == "text"
        && block.as_object().is_some_and(|fields| fields.len() == 2)
        && let Value::String(text) = &mut block["text"]
    {
        return ContentBlock::text(std::mem::take(text));
    }
    ContentBlock::deserialize(&block).unwrap_or_else(|_| ContentBlock::text(block.to_string()))
}

/// A call that could not start.
pub fn error(message: &str) -> CallToolResult {
    CallToolResult::error(content(&format!("Error: {message}"), &[]))
}

/// Passes on a child server's protocol error. Any other failure becomes a result that the agent can read.
pub fn of_call(result: anyhow::Result<CallToolResult>) -> Result<CallToolResponse, ErrorData> {
    let result = match result.map_err(anyhow::Error::downcast::<ErrorData>) {
        Ok(result) => result,
        Err(Ok(from_child)) => return Err(from_child),
        Err(Err(other)) => error(&format!("{other:#}")),
    };
    Ok(CallToolResponse::Complete(result))
}

fn content(text: &str, images: &[Image]) -> Vec<ContentBlock> {
    let text = text::sanitized(text);
    let text = ContentBlock::text(text::shorten(&text, MAX_REPLY));
    let images = images.iter().filter(|image| !image.bytes.is_empty());
    [text]
        .into_iter()
        .chain(images.map(|image| {
            ContentBlock::image(BASE64_STANDARD.encode(&image.bytes), image.media_type)
        }))
        .collect()
}
