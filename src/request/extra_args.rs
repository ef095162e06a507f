//! Merges the default `extraArgs` with the call's arguments and the other defaults. Where two set the same
//! option, the stronger one wins.

use anyhow::{Result, bail};

use super::resolved::{Request, is_from_call};
use crate::model::command::swift;
use crate::model::command::xcodebuild::Argument;
use crate::model::{TestName, XcodebuildInvocation};
use crate::project::defaults::{DefaultEntry, Defaults, Key, Value};

const REPETITION: [&str; 3] =
    ["-test-iterations", "-retry-tests-on-failure", "-run-tests-until-failure"];
const COVERAGE: [&str; 3] =
    ["-enableCodeCoverage", "-enable-code-coverage", "-disable-code-coverage"];

/// Fills in `request.extra_args`, and drops the defaults that the call's own arguments replace.
pub(super) fn merge(request: &mut Request, defaults: &Defaults, own: Option<Vec<String>>) {
    // A call turns the default `extraArgs` off by passing an empty list.
    let list = defaults.get(Key::ExtraArgs).filter(|_| own != Some(Vec::new()));
    let stored = match list.map(|entry| &entry.value) {
        Some(Value::List(stored)) => respelled(stored),
        _ => Vec::new(),
    };
    let stored = groups(&stored);
    let own = respelled(&own.unwrap_or_default());
    request.own_extra_args.clone_from(&own);
    let mut given: Vec<&str> = groups(&own).into_iter().map(name).collect();
    let sdk = XcodebuildInvocation::parse(&own).sdk;
    if defaults.simulator().is_some() && sdk.is_some_and(|sdk| !sdk.contains("simulator")) {
        given.push("-destination");
    }
    let mut taken = given.clone();
    let platform = || defaults.get(Key::SimulatorPlatform).or(defaults.get(Key::Platform));
    for (options, choice, entry) in [
        (&["-scheme"][..], &mut request.scheme, defaults.get(Key::Scheme)),
        (&["-testPlan"], &mut request.plan, defaults.get(Key::TestPlan)),
        (&["-configuration", "-c"], &mut request.configuration, defaults.get(Key::Configuration)),
        (&["-destination"], &mut request.destination, defaults.destination().or_else(platform)),
        (&["-arch"], &mut None, defaults.get(Key::Arch)),
        (&["-derivedDataPath"], &mut None, defaults.get(Key::DerivedDataPath)),
    ] {
        let is_given = options.iter().any(|option| given.contains(option));
        choice.take_if(|choice| is_given && !choice.from_call);
        let is_stronger = entry.zip(list).is_some_and(|(entry, list)| entry.outranks(list));
        if is_given || is_from_call(choice) || is_stronger {
            taken.extend(options);
            // Another SDK would build for something other than the destination.
            taken.extend(options.contains(&"-destination").then_some("-sdk"));
        } else if let Some(entry) = entry {
            let conflicting = stored.iter().find(|group| options.contains(&name(group)));
            request
                .notes
                .extend(conflicting.and_then(|conflicting| override_note(entry, conflicting)));
        }
    }
    if given.contains(&"-destination") {
        request.platform = None;
    }
    request.arch.take_if(|_| given.contains(&"-arch"));
    request.derived_data.take_if(|_| given.contains(&"-derivedDataPath"));
    request.extra_args = [stored.concat(), own.clone()].concat();
    request.drop_default_args(|group| taken.contains(&name(group)));
}

fn override_note(entry: &DefaultEntry, conflicting: &[String]) -> Option<String> {
    (conflicting.last().map(String::as_str) != entry.value.text()).then(|| {
        let option = conflicting.first().map_or("", String::as_str);
        format!("`{option}` in the default `extraArgs` beats the default `{}`.", entry.key)
    })
}

impl Request {
    /// Drops the default arguments that would change which tests this call runs, or its coverage.
    pub fn fit_to_tests(&mut self, tests: &[TestName], coverage: bool) {
        let requested = Vec::from_iter(tests.iter().map(|test| format!("{test}/")));
        self.drop_default_args(|group| match name(group) {
            "-only-testing" | "-filter" => !requested.is_empty(),
            // Keep a skip of part of a requested suite. Drop one that covers a whole requested test.
            "-skip-testing" => {
                let value = Argument::first(group).and_then(|skip| skip.value).unwrap_or("");
                let skipped = format!("{}/", value.trim_end_matches("()"));
                requested.iter().any(|test| test.replace("()", "").starts_with(&skipped))
            }
            option => coverage && COVERAGE.contains(&option),
        });
    }

    /// Drops the default arguments that repeat tests. Fails if the call's own `extraArgs` repeat them.
    pub fn fit_to_repetition(&mut self) -> Result<()> {
        let repeats = |group: &[String]| REPETITION.contains(&name(group));
        if let Some(group) = groups(&self.own_extra_args).into_iter().find(|group| repeats(group)) {
            bail!("`repeat` cannot be combined with `{}` in `extraArgs`. Drop one.", name(group));
        }
        self.drop_default_args(repeats);
        Ok(())
    }

    /// Drops the test-related defaults, for work that builds no tests. They could change its scheme, rule out
    /// the bridge, or be rejected by the tool.
    pub fn drop_test_defaults(&mut self) {
        self.plan = None;
        self.drop_default_args(|group| {
            let option = name(group);
            let is_xcodebuilds = option.starts_with('-')
                && group.first().is_some_and(|word| !word.starts_with("--"));
            is_xcodebuilds && option.contains("test")
                || option == COVERAGE[0]
                || is_for_swift_test(group)
        });
    }

    /// Drops the arguments that only `swift test` takes, the call's own too.
    pub fn keep_build_args(&mut self) {
        for args in [&mut self.extra_args, &mut self.own_extra_args] {
            let mut kept = groups(args);
            kept.retain(|group| !is_for_swift_test(group));
            *args = kept.concat();
        }
    }

    fn drop_default_args(&mut self, is_dropped: impl Fn(&[String]) -> bool) {
        let own = self.own_extra_args.as_slice();
        let mut kept = groups(self.extra_args.strip_suffix(own).unwrap_or_default());
        kept.retain(|group| !is_dropped(group));
        kept.push(own);
        self.extra_args = kept.concat();
    }
}

/// Groups each option with its value; any other word stands alone. Both `xcodebuild` and `swift` options are
/// known.
fn groups(mut args: &[String]) -> Vec<&[String]> {
    let mut groups = Vec::new();
    while let Some((xcodebuild, swift)) = Argument::first(args).zip(swift::Argument::first(args)) {
        let (group, rest) = args.split_at(xcodebuild.words.len().max(swift.words.len()));
        groups.push(group);
        args = rest;
    }
    groups
}

/// The group's build setting, or its option with one dash.
fn name(group: &[String]) -> &str {
    Argument::first(group).map_or("", |argument| argument.name)
}

fn is_for_swift_test(group: &[String]) -> bool {
    swift::Argument::first(group).is_some_and(|argument| argument.is_for_tests_only())
}

/// Splits each `-flag=v` that xcodebuild would ignore. SwiftPM takes either spelling.
fn respelled(args: &[String]) -> Vec<String> {
    let respell = |group: &[String]| match Argument::first(group) {
        Some(argument) if argument.is_ignored => argument.respelled(),
        _ => group.to_vec(),
    };
    groups(args).into_iter().flat_map(respell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_grouped_with_its_value_and_named_without_it() {
        for (args, expected) in [
            ("-jobs 4 -quiet A=1", &[("-jobs", 2), ("-quiet", 1), ("A", 1)][..]),
            ("-quiet clean", &[("-quiet", 1), ("clean", 1)]),
            (
                "-skip-testing:A -skip-testing B -jobs=2",
                &[("-skip-testing", 1), ("-skip-testing", 2), ("-jobs", 1)],
            ),
            ("-destination platform=macOS A=1", &[("-destination", 2), ("A", 1)]),
            ("A[sdk=ios*]=1 A=2", &[("A[sdk=ios*]", 1), ("A", 1)]),
            ("-Xswiftc -DA -v", &[("-Xswiftc", 2), ("-v", 1)]),
        ] {
            let args: Vec<String> = args.split(' ').map(str::to_owned).collect();
            let found = groups(&args).into_iter().map(|group| (name(group), group.len()));
            assert_eq!(Vec::from_iter(found), expected);
        }
    }
}
