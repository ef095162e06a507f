//! Brings the JUnit file that a subcommand wrote on the Mac to this machine.

use std::path::Path;

use anyhow::{Context, Result};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::host::{self, Host};
use super::paths::PathMap;
use crate::os::process;
use crate::project::git::COPY_DEADLINE;

/// Moves the file at `there` to `here`. A `doubt`, which the Mac cannot know, becomes an error in it.
pub async fn fetch(
    host: &Host,
    there: &Path,
    here: &Path,
    paths: Option<&PathMap>,
    doubt: Option<&str>,
) -> Result<()> {
    let script = r#"cat -- "$1" && rm -- "$1""#;
    let download = host.marked_script(script, &[&there.to_string_lossy()])?;
    let printed = process::stdout_of(download, COPY_DEADLINE).await;
    let printed = printed.context("The JUnit file could not be copied from the Mac")?;
    let mut xml = host::after_mark(&String::from_utf8_lossy(&printed)).to_owned();
    if let Some(paths) = paths {
        xml = xml.replace(&escaped(&paths.there), &escaped(&paths.here));
    }
    if let Some(doubt) = doubt {
        xml = with_doubt(&xml, doubt)?;
    }
    if let Some(folder) = here.parent() {
        fs_err::create_dir_all(folder)?;
    }
    Ok(fs_err::write(here, xml)?)
}

fn with_doubt(xml: &str, doubt: &str) -> Result<String> {
    let mut report =
        Report::deserialize_from_str(xml).context("The Mac's JUnit file cannot be read")?;
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(format!("UNVERIFIED: {doubt}"));
    let mut case = TestCase::new("checkout", status);
    case.set_classname("xcproof");
    let mut suite = TestSuite::new("xcproof");
    suite.add_test_case(case);
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

fn escaped(text: &str) -> String {
    let entities =
        [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];
    entities.iter().fold(text.to_owned(), |text, (sign, entity)| text.replace(*sign, entity))
}
