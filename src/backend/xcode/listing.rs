//! The names of Xcode's schemes, destinations, plans and tests. A truncated list is completed from its file
//! where possible.

use std::io::Read;

use anyhow::Result;
use serde_json::json;
use tokio::task::spawn_blocking;

use super::active::LIST_DESTINATIONS;
use crate::backend::options::ListKind;
use crate::bridge::Workspace;
use crate::bridge::payload::{self, Destinations, Plans, Schemes, TestList};
use crate::model::TestCase;
use crate::os::file;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// One row of `GetTestList`.
pub struct ListedTest {
    pub case: TestCase,
    /// `None` where Xcode does not say.
    pub is_enabled: Option<bool>,
}

/// One line for each choice, and the scheme that they belong to if Xcode names it.
pub async fn list(workspace: &Workspace, kind: ListKind) -> Result<(Vec<String>, Option<String>)> {
    let mut scheme = None;
    let names = match kind {
        ListKind::Schemes => scheme_names(&workspace.call("XcodeListSchemes", json!({})).await?),
        ListKind::Plans => {
            let plans: Plans = workspace.call("XcodeListTestPlans", json!({})).await?;
            scheme = plans.scheme_name;
            plans.test_plans.iter().map(|plan| plan.handle().to_owned()).collect()
        }
        ListKind::Destinations => {
            let listed: Destinations = workspace.call(LIST_DESTINATIONS, json!({})).await?;
            scheme = listed.active_scheme_name;
            let rest = listed
                .full_run_destination_list_path
                .filter(|_| listed.truncated)
                .map(|path| format!("(Xcode lists the rest in {path})"));
            listed.destinations.into_iter().map(|each| each.display_title).chain(rest).collect()
        }
        ListKind::Tests => {
            let (tests, all) = read_whole(workspace.call("GetTestList", json!({})).await?).await?;
            let line = |test: &ListedTest| {
                let remark = if test.is_enabled == Some(false) { " (disabled)" } else { "" };
                test.case.full_name() + remark
            };
            let names: Vec<String> = all.iter().map(line).collect();
            scheme = tests.scheme_name;
            let rest = tests.full_test_list_path.filter(|_| names.len() < tests.counts.total);
            names
                .into_iter()
                .chain(
                    rest.map(|path| format!("(Xcode lists all {} in {path})", tests.counts.total)),
                )
                .collect()
        }
    };
    Ok((names, scheme))
}

pub fn scheme_names(schemes: &Schemes) -> Vec<String> {
    let file = full_list(schemes.full_scheme_list_path.as_deref().filter(|_| schemes.truncated));
    let listed = schemes.schemes.iter().map(|scheme| scheme.handle().to_owned());
    distinct(listed.chain(values(&file, "DISAMBIGUATED_NAME").map(str::to_owned)))
}

/// `tests` and [`all_tests`] of it, read off the runtime's thread.
pub async fn read_whole(tests: TestList) -> Result<(TestList, Vec<ListedTest>)> {
    let read = move || {
        let all = all_tests(&tests);
        (tests, all)
    };
    Ok(spawn_blocking(read).await?)
}

/// The rows of the reply, then those that only its file has. It blocks.
pub fn all_tests(tests: &TestList) -> Vec<ListedTest> {
    let file = full_list(tests.full_test_list_path.as_deref().filter(|_| tests.truncated));
    let identifiers: Vec<&str> = values(&file, "TEST_IDENTIFIER").collect();
    let targets = column(&file, "TEST_TARGET", identifiers.len());
    let enabled = column(&file, "TEST_ENABLED", identifiers.len());
    let from_file =
        targets.iter().zip(identifiers).enumerate().map(|(row, (target, identifier))| {
            let (target, identifier) = (Some((*target).to_owned()), identifier.to_owned());
            ListedTest {
                case: TestCase { target, identifier, ..TestCase::default() },
                is_enabled: enabled.get(row).and_then(|word| word.to_lowercase().parse().ok()),
            }
        });
    let inline =
        tests.tests.iter().map(|row| ListedTest { case: row.case(), is_enabled: row.is_enabled });
    let mut seen = std::collections::HashSet::with_capacity(targets.len());
    inline.chain(from_file).filter(|test| seen.insert(test.case.full_name())).collect()
}

/// The identifiers of the unrun tests in a run's summary file, which may name no targets.
pub fn unrun_identifiers(summary_path: Option<&str>) -> Vec<String> {
    let file = full_list(summary_path);
    let identifiers: Vec<&str> = values(&file, "TEST_IDENTIFIER").collect();
    let rows = column(&file, "TEST_STATE", identifiers.len()).into_iter().zip(identifiers);
    rows.filter(|(state, _)| payload::is_unrun(state)).map(|(_, id)| id.to_owned()).collect()
}

/// One value for each row, or none at all if some row lacks the key.
fn column<'a>(file: &'a str, key: &'a str, rows: usize) -> Vec<&'a str> {
    Some(values(file, key).collect::<Vec<_>>()).filter(|all| all.len() == rows).unwrap_or_default()
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

fn full_list(path: Option<&str>) -> String {
    let mut text = String::new();
    if let Some(Ok(file)) = path.map(file::open) {
        let _ = file.take(MAX_FILE_BYTES).read_to_string(&mut text);
    }
    text
}

/// Apple documents the keys of these files but not their layout,
/// so `KEY: value` and `KEY=value` are both read, one or several to a line.
fn values<'a>(file: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let starts_field = |rest: &str| {
        let word = rest.split([':', '=']).next().unwrap_or_default();
        word.len() < rest.len()
            && word.contains('_')
            && word.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    memchr::memmem::find_iter(file.as_bytes(), key).filter_map(move |start| {
        let rest = file[start + key.len()..].trim_start_matches(' ').strip_prefix([':', '='])?;
        let rest = rest.split(['\n', '\t', '|']).next()?;
        let end = rest
            .match_indices(' ')
            .map(|(index, _)| index)
            .find(|&index| starts_field(&rest[index + 1..]));
        Some(rest[..end.unwrap_or(rest.len())].trim().trim_matches([',', '"']))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_in_any_plausible_layout() {
        let file = "TEST_TARGET: App Tests\r\nTEST_TARGET=B|X=1\nTEST_TARGET=\"C d\" TEST_IDENTIFIER=S/t(a:)\nTEST_TARGETS: 3";
        assert_eq!(values(file, "TEST_TARGET").collect::<Vec<_>>(), ["App Tests", "B", "C d"]);
        assert_eq!(values(file, "TEST_IDENTIFIER").collect::<Vec<_>>(), ["S/t(a:)"]);
    }
}
