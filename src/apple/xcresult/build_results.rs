//! What `xcresulttool get build-results` says.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::tool::from_json;
use crate::model::{Diagnostic, Evidence, Outcome};

/// Added to the real errors of a test run whose build failed.
const CANCELLED: &str = "Testing cancelled because the build failed";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct BuildResults {
    status: Option<String>,
    errors: Vec<Issue>,
    warnings: Vec<Issue>,
    analyzer_warnings: Vec<Issue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Issue {
    message: String,
    #[serde(rename = "sourceURL")]
    source_url: Option<String>,
}

pub fn decode_build(json: &[u8]) -> Result<Evidence> {
    let results: BuildResults = from_json(json)?;
    let (cancelled, errors): (Vec<Issue>, Vec<Issue>) =
        results.errors.into_iter().partition(|issue| issue.message.starts_with(CANCELLED));
    let outcome = match results.status.as_deref() {
        _ if !cancelled.is_empty() => Outcome::Failed,
        Some("failed") => Outcome::Failed,
        Some("succeeded") if errors.is_empty() => Outcome::Succeeded,
        _ => Outcome::Unknown,
    };
    let warnings = results.warnings.into_iter().chain(results.analyzer_warnings);
    Ok(Evidence {
        outcome,
        errors: errors.into_iter().map(diagnostic).collect(),
        warnings: warnings.map(diagnostic).collect(),
        ..Evidence::default()
    })
}

fn diagnostic(issue: Issue) -> Diagnostic {
    issue_at(&issue.source_url.unwrap_or_default(), issue.message)
}

/// `url` is a `file:` URL with the line and column in its fragment, or empty.
pub fn issue_at(url: &str, message: String) -> Diagnostic {
    let (path, fragment) = url.split_once('#').unwrap_or((url, ""));
    // The URL counts from 0.
    let number = |key: &str| {
        let value = fragment.split('&').find_map(|pair| pair.strip_prefix(key));
        value?.parse::<u32>().ok()?.checked_add(1)
    };
    Diagnostic {
        file: path
            .strip_prefix("file://")
            .filter(|path| !path.is_empty())
            .map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned()),
        line: number("StartingLineNumber="),
        column: number("StartingColumnNumber="),
        ..Diagnostic::unlocated(message)
    }
}
