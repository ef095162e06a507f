//! A parsed `xcodebuild` or `swift` command line, whether xcproof or someone else wrote it.

use std::path::{Path, PathBuf};

use crate::model::{
    JobContext, Operation, Project, SwiftInvocation, TestName, Via, XcodebuildInvocation,
};
use crate::os::file;

/// Options of `xcrun` that take a value, without their dashes.
const XCRUN_VALUED: [&str; 2] = ["sdk", "toolchain"];
/// Options with which `xcrun` still runs the tool.
const XCRUN_SWITCHES: [&str; 10] =
    ["r", "run", "v", "verbose", "l", "log", "n", "no-cache", "k", "kill-cache"];

#[derive(Clone, Debug, PartialEq)]
pub enum CommandLine {
    Xcodebuild(Box<XcodebuildInvocation>),
    Swift(SwiftInvocation),
}

impl CommandLine {
    /// `None` for any other program. The program may be given by path or through `xcrun`.
    pub fn parse(argv: &[String]) -> Option<Self> {
        let (program, args) = without_xcrun(argv).split_first()?;
        match file_name(program) {
            "xcodebuild" => Some(Self::Xcodebuild(Box::new(XcodebuildInvocation::parse(args)))),
            "swift" => Some(Self::Swift(SwiftInvocation::parse(args))),
            _ => None,
        }
    }

    /// [`Operation::Exec`] when it neither builds nor tests.
    pub fn operation(&self) -> Operation {
        match self {
            Self::Xcodebuild(call) => call.operation(),
            Self::Swift(call) => call.operation(),
        }
    }

    /// Whether the command needs the project's lock, as a build or a `clean` does.
    pub fn changes_products(&self) -> bool {
        match self {
            Self::Xcodebuild(call) => call.query.is_none(),
            Self::Swift(call) => call.operation() != Operation::Exec,
        }
    }

    pub fn builds_tests(&self) -> bool {
        self.operation() == Operation::Test
            || match self {
                Self::Xcodebuild(call) => call.has_action(&["build-for-testing"]),
                Self::Swift(call) => call.builds_tests,
            }
    }

    /// Whether it asks for more output than usual.
    pub fn is_verbose(&self) -> bool {
        match self {
            Self::Xcodebuild(call) => call.is_verbose,
            Self::Swift(call) => call.is_verbose,
        }
    }

    /// Whether its last word is an option that takes a value.
    pub fn lacks_value(&self) -> bool {
        match self {
            Self::Xcodebuild(call) => call.unfinished.is_some(),
            Self::Swift(call) => call.unfinished.is_some(),
        }
    }

    /// The argument that makes the command destroy work or change the Mac, if there is one.
    pub fn destructive_word(&self) -> Option<&str> {
        match self {
            Self::Xcodebuild(call) => call.destructive.as_deref(),
            Self::Swift(call) => call.destructive.as_deref(),
        }
    }

    /// A sentence on the arguments that xcodebuild accepts and ignores, if it has any.
    pub fn note_on_ignored(&self) -> Option<String> {
        let Self::Xcodebuild(call) = self else { return None };
        (!call.ignored.is_empty()).then(|| {
            format!(
                "{} had no effect: xcodebuild ignores an option written with `=`. Give an option and its value as two words.",
                crate::text::list(&call.ignored, 5)
            )
        })
    }

    pub fn can_add_bundle(&self) -> bool {
        matches!(self, Self::Xcodebuild(call) if call.can_add_bundle())
    }

    /// The result bundle that it names when run in `folder`.
    pub fn bundle(&self, folder: &Path) -> Option<PathBuf> {
        let Self::Xcodebuild(call) = self else {
            return None;
        };
        let named = folder.join(call.bundle.as_ref()?);
        // Given a name without the extension, `xcodebuild` may add it.
        let mut extended = named.clone().into_os_string();
        extended.push(".xcresult");
        let extended = PathBuf::from(extended);
        Some(if extended.exists() { extended } else { named })
    }

    /// The project that it works on when run in `folder`, or the folder if there is none.
    pub fn project(&self, folder: &Path) -> PathBuf {
        let found = match self {
            Self::Xcodebuild(call) => match &call.container {
                Some(container) => Some(folder.join(container)),
                None => Project::find(folder)
                    .ok()
                    .filter(|found| found.folder() == folder)
                    .map(|found| found.path),
            },
            Self::Swift(call) => {
                let start = folder.join(call.package_path.as_deref().unwrap_or_default());
                start
                    .ancestors()
                    .find(|above| above.join("Package.swift").exists())
                    .map(Path::to_owned)
            }
        };
        found.and_then(|found| found.canonicalize().ok()).unwrap_or_else(|| folder.to_owned())
    }

    /// Fills in what the command line says of its context, and keeps the rest.
    pub fn describe(&self, context: &mut JobContext) {
        let set = |field: &mut Option<String>, value: Option<&String>| {
            *field = value.cloned().or(field.take())
        };
        match self {
            Self::Xcodebuild(call) => {
                context.via = Some(Via::Xcodebuild);
                set(&mut context.scheme, call.scheme.as_ref());
                set(&mut context.plan, call.plan.as_ref());
                set(&mut context.configuration, call.configuration.as_ref());
                let destinations =
                    Some(call.destinations.join(" and ")).filter(|all| !all.is_empty());
                set(&mut context.destination, destinations.as_ref());
            }
            Self::Swift(call) => {
                context.via = Some(Via::Swift);
                set(&mut context.configuration, call.configuration.as_ref());
            }
        }
    }

    /// The tests that it asks for by name. The patterns of `swift test` are checked with its evidence.
    pub fn requested_tests(&self, folder: &Path) -> Vec<TestName> {
        match self {
            Self::Xcodebuild(call) => requested_tests(call, folder),
            Self::Swift(_) => Vec::new(),
        }
    }
}

/// The tests of `-only-testing`, with those that it lists in files relative to `folder`.
pub fn requested_tests(call: &XcodebuildInvocation, folder: &Path) -> Vec<TestName> {
    call.requested_tests(|list| file::read_text(folder.join(list)))
}

/// The command that `xcrun` would run, or `argv` itself when it is anything else.
pub fn without_xcrun(argv: &[String]) -> &[String] {
    let Some((_, mut rest)) =
        argv.split_first().filter(|(program, _)| file_name(program) == "xcrun")
    else {
        return argv;
    };
    while let Some(option) = rest.first().and_then(|word| word.strip_prefix('-')) {
        let option = option.trim_start_matches('-');
        let length = match option {
            _ if XCRUN_VALUED.contains(&option) => 2,
            _ if XCRUN_SWITCHES.contains(&option) => 1,
            _ => return argv,
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    if rest.is_empty() { argv } else { rest }
}

pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tool_is_found_behind_a_path_and_xcrun() {
        for (line, operation) in [
            ("/usr/bin/xcodebuild test", Some(Operation::Test)),
            ("xcrun --sdk iphoneos -v swift build", Some(Operation::Build)),
            ("xcrun --sdk xcodebuild clang", None),
            ("xcrun --find xcodebuild", None),
            ("xcrun --sdk", None),
            ("echo xcodebuild", None),
            ("", None),
        ] {
            let call = CommandLine::parse(&shlex::split(line).unwrap());
            assert_eq!(call.map(|call| call.operation()), operation, "{line}");
        }
    }
}
