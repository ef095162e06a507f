//! What a list of `swift` arguments asks for.

use crate::model::operation::Operation;

/// Words with which `swift build` and `swift test` do something else.
const QUERIES: [&str; 15] = [
    "--help",
    "-help",
    "-h",
    "--help-hidden",
    "--version",
    "--show-bin-path",
    "--print-manifest-job-graph",
    "--print-pif-manifest-graph",
    "--list-tests",
    "-l",
    "list",
    "last",
    "--show-codecov-path",
    "--show-code-coverage-path",
    "--show-coverage-path",
];

/// Options that take a value, besides the `-X` options such as `-Xswiftc`.
const VALUED: &str = "-c --configuration -j --jobs -s --specifier --filter --skip --target --product \
    --test-product --xunit-output --num-workers --package-path --scratch-path --build-path \
    --cache-path --config-path --security-path --swift-sdks-path --pkg-config-path --netrc-file \
    --manifest-cache --arch --triple --sdk --toolchain --swift-sdk --sanitize --build-system --traits";

/// Options that leave tests out, besides `--filter` and `--skip`.
const SELECTING: &str = "-s --specifier --test-product --disable-xctest \
    --disable-swift-testing --disable-experimental-swift-testing";

/// Options that only `swift test` takes.
const TEST_ONLY: &str =
    "--filter --skip --skip-build --parallel --no-parallel --num-workers --xunit-output";

/// Commands of `swift package` that rewrite sources, or change what other packages use too.
const DESTRUCTIVE_COMMANDS: &str = "purge-cache experimental-install experimental-uninstall \
    install uninstall set-mirror unset-mirror migrate _format";

/// The other commands of `swift package`. Any word in neither list names a plugin.
const HARMLESS_COMMANDS: &str = "add-dependency add-product add-target add-target-dependency \
    add-setting archive-source clean completion-tool compute-checksum describe \
    diagnose-api-breaking-changes dump-package dump-symbol-graph edit get-mirror init reset resolve \
    show-dependencies show-executables show-traits tools-version unedit update";

/// Options that let a plugin overwrite files.
const PLUGIN_WRITES: &str =
    "--allow-writing-to-package-directory --allow-writing-to-directory --disable-sandbox";

/// An option with its value, or any other word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument<'a> {
    /// `--flag` of `--flag v` and `--flag=v`.
    pub name: &'a str,
    pub value: Option<&'a str>,
    pub words: &'a [String],
}

impl<'a> Argument<'a> {
    /// The argument with which `args` start.
    pub fn first(args: &'a [String]) -> Option<Self> {
        let word = args.first()?;
        if let Some((name, value)) = word.split_once('=') {
            return Some(Self { name, value: Some(value), words: args.get(..1)? });
        }
        let value = args.get(1).filter(|_| takes_value(word)).map(String::as_str);
        Some(Self { name: word, value, words: args.get(..=usize::from(value.is_some()))? })
    }

    pub fn is_for_tests_only(&self) -> bool {
        is_in(TEST_ONLY, self.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SwiftInvocation {
    pub subcommand: String,
    pub package_path: Option<String>,
    pub configuration: Option<String>,
    pub xunit_output: Option<String>,
    /// The patterns of `--filter` that must each match a test that ran.
    pub filters: Vec<String>,
    pub is_parallel: bool,
    pub selection: Box<TestSelection>,
    /// Whether it has `--build-tests`.
    pub builds_tests: bool,
    /// Whether it asks for more output than usual.
    pub is_verbose: bool,
    /// The word, such as `--list-tests`, that keeps it from building or testing.
    pub query: Option<String>,
    /// The word with which `swift package` destroys work or changes the Mac.
    pub destructive: Option<String>,
    /// A last option that lacks its value.
    pub unfinished: Option<String>,
}

/// The options that leave tests out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestSelection {
    /// Regular expressions, as are `skips`.
    pub filters: Vec<String>,
    pub skips: Vec<String>,
    pub has_other_options: bool,
}

impl TestSelection {
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }
}

impl SwiftInvocation {
    /// `args` are the words after the program's name.
    pub fn parse(args: &[String]) -> Self {
        let Some((subcommand, mut args)) = args.split_first() else { return Self::default() };
        let mut found = Self { subcommand: subcommand.clone(), ..Self::default() };
        let mut names = Vec::new();
        while let Some(Argument { name, value, words }) = Argument::first(args) {
            args = args.get(words.len()..).unwrap_or_default();
            names.push(name);
            if value.is_none() && takes_value(name) {
                found.unfinished = Some(name.to_owned());
            }
            let value = value.map(str::to_owned);
            match name {
                "--package-path" => found.package_path = value,
                "-c" | "--configuration" => found.configuration = value,
                "--xunit-output" => found.xunit_output = value,
                "--filter" => found.filters.extend(value),
                "--skip" => found.selection.skips.extend(value),
                "--parallel" => found.is_parallel = true,
                "--no-parallel" => found.is_parallel = false,
                "--build-tests" => found.builds_tests = true,
                "-v" | "--verbose" | "--vv" | "--very-verbose" => found.is_verbose = true,
                _ if QUERIES.contains(&name) => found.query = Some(name.to_owned()),
                _ => {}
            }
        }
        found.selection.filters.clone_from(&found.filters);
        found.selection.has_other_options = names.iter().any(|name| is_in(SELECTING, name));
        if subcommand == "package" {
            found.destructive = destructive_word(&names).map(str::to_owned);
        }
        found
    }

    /// [`Operation::Exec`] when it neither builds nor tests.
    pub fn operation(&self) -> Operation {
        match (self.subcommand.as_str(), &self.query) {
            ("build", None) => Operation::Build,
            ("test", None) => Operation::Test,
            _ => Operation::Exec,
        }
    }
}

/// `names` are those of the arguments of `swift package`.
fn destructive_word<'a>(names: &[&'a str]) -> Option<&'a str> {
    let find = |list: &str| names.iter().copied().find(|name| is_in(list, name));
    let is_command =
        |name: &&str| is_in(DESTRUCTIVE_COMMANDS, name) || is_in(HARMLESS_COMMANDS, name);
    let mut operands = names.iter().copied().filter(|name| !name.starts_with('-'));
    let command = operands.find(|&name| name != "config").filter(is_command);
    match command {
        // Without the flag, SwiftPM refuses to delete uncommitted or unpushed edits.
        Some("unedit") => find("--force"),
        Some(command) => is_in(DESTRUCTIVE_COMMANDS, command).then_some(command),
        // The first operand is a plugin or an unknown option's value, so a destructive command may still
        // follow.
        None => find(PLUGIN_WRITES)
            .or(find(DESTRUCTIVE_COMMANDS))
            .or(find("unedit").and(find("--force"))),
    }
}

fn takes_value(option: &str) -> bool {
    option.starts_with("-X") || is_in(VALUED, option)
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operation() {
        for (line, operation) in [
            ("build -c release", Operation::Build),
            ("build -Xswiftc -help --target list", Operation::Build),
            ("test --filter list", Operation::Test),
            ("test list", Operation::Exec),
            ("build --show-bin-path", Operation::Exec),
            ("package resolve", Operation::Exec),
            ("", Operation::Exec),
        ] {
            assert_eq!(
                SwiftInvocation::parse(&shlex::split(line).unwrap()).operation(),
                operation,
                "{line}"
            );
        }
    }
}
