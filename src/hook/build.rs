//! The one build in a shell command, and what the command's status and output say about it.

use std::path::{Path, PathBuf};

use super::shell::{self, Certainty, Separator, Step, Word};
use crate::evidence::command_line::{CommandLine, file_name};
use crate::model::Operation;

const BUNDLE_FLAG: &str = "-resultBundlePath";
/// Steps that print nothing when they succeed.
pub const SILENT_PROGRAMS: [&str; 9] =
    ["cd", "set", "export", "unset", "mkdir", "rm", "touch", "true", ":"];
/// Steps that take a program's name as text and never run it.
const TEXT_PROGRAMS: [&str; 6] = ["echo", "printf", "grep", "pgrep", "which", "type"];
/// Steps that change what a name runs, or end the shell with a status of their own.
const CONTROL_BUILTINS: [&str; 5] = ["exit", "return", "exec", "trap", "alias"];

#[derive(Debug)]
pub struct Build {
    /// The build's command line, without the arguments that only the shell can expand.
    pub call: CommandLine,
    /// Relative to where the command starts, if it is known.
    pub folder: Option<PathBuf>,
    pub view: View,
    /// Whether nothing else in the command prints.
    pub is_only_output: bool,
    /// Whether its stdout goes to a file that no later step names, and so is not in the output.
    pub is_output_hidden: bool,
    /// Whether the output starts with the build's, and a later step may add to it.
    pub is_first_output: bool,
    /// The arguments of the other steps, without the files that the build's output goes to.
    pub other_arguments: Vec<String>,
    /// Whether an earlier step can keep it from starting.
    pub may_be_skipped: bool,
    /// Whether the report can replace the output without losing anything that the caller asked to see.
    pub is_replaceable: bool,
    /// Whether the command can exit 0 only if the build did.
    pub proves_success: bool,
    /// Whether a failing status can only be the build's own.
    pub proves_failure: bool,
    /// Whether a failing status is the build's own once it has begun, as in `cd Kit && swift test`.
    pub is_last_step: bool,
    /// The lines that its `echo` steps print.
    pub echoes: Vec<String>,
    argv: Vec<String>,
    /// Where a result bundle can be added, in characters.
    bundle_position: Option<usize>,
}

/// How much of the build's output reaches the command's, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    Whole,
    /// The last lines of stdout and stderr together, with none missing between them.
    End,
    /// Another part of the output, or a formatter's version of it.
    Part,
    /// Only the lines that a filter such as `grep` selects, or nothing.
    Selection,
}

impl Build {
    pub fn find(command: &str) -> Option<Self> {
        if !shell::may_build(command) {
            return None;
        }
        let steps = shell::steps(command)?;
        let (first, index) = build_steps(&steps)?;
        let (before, [step, after @ ..]) = steps.split_at(index) else {
            return None;
        };
        let words = without_wrappers(&step.words);
        let argv = texts(words);
        let whole = CommandLine::parse(&assuming_worst_expansions(words)?).filter(builds)?;

        let pipes = after.iter().take_while(|step| is_piped(step)).count();
        let (filters, later) = after.split_at(pipes);
        let view = filters.iter().map(view_through).max().unwrap_or(View::Whole);
        let view = match view {
            View::End if !step.joins_stderr => View::Part,
            view => view,
        };
        let files: Vec<&String> =
            filters.iter().chain([step]).flat_map(|step| &step.files).collect();
        let is_redirected = !files.is_empty();
        // `tee` writes to the files among its words.
        let written = files.iter().copied().chain(
            filters
                .iter()
                .flat_map(|step| &step.words)
                .map(|word| &word.text)
                .filter(|word| !word.starts_with('-')),
        );
        let written: Vec<_> = written.filter_map(|file| Path::new(file).file_name()).collect();
        let later_words = later.iter().flat_map(|step| step.words.iter().skip(1));
        let mut read = later_words.filter_map(|word| Path::new(&word.text).file_name());
        let is_only_output = before.iter().chain(later).all(is_silent);
        let is_plain = |step: &Step| is_silent(step) || program_name(&step.words) == "echo";
        let other_arguments = (before.iter().chain(later).filter(|step| !is_plain(step)))
            .flat_map(|step| texts(&step.words).into_iter().skip(1))
            .filter(|word| {
                Path::new(word).file_name().is_some_and(|name| !written.contains(&name))
            });
        let keeps_exit_status = |step: &Step| {
            step.separator != Separator::Or
                && !step.is_negated
                && !CONTROL_BUILTINS.contains(&program_name(&step.words))
        };
        let keeps_exit_status = steps.iter().all(keeps_exit_status);
        let mut separators = steps.iter().skip(first + 1).map(|step| step.separator);
        let may_be_skipped = step.separator != Separator::Then
            || before.iter().any(|step| program_name(&step.words) == "set");
        let is_verbose = whole.is_verbose()
            || steps.iter().any(|step| step.is_timed)
            || step.words.chunks(1).any(|word| program_name(word) == "time");
        let is_build = |step: &Step| {
            CommandLine::parse(&texts(without_wrappers(&step.words)))
                .is_some_and(|call| builds(&call))
        };
        Some(Self {
            call: CommandLine::parse(&literal_arguments(words))?,
            folder: step.folder.clone(),
            view: if is_redirected { View::Selection } else { view },
            is_only_output,
            is_output_hidden: is_redirected && !read.any(|file| written.contains(&file)),
            is_first_output: !is_redirected
                && before.iter().all(is_plain)
                && !later.iter().all(is_plain),
            other_arguments: other_arguments.collect(),
            may_be_skipped,
            is_replaceable: is_only_output
                && !is_redirected
                && !is_verbose
                && view < View::Selection,
            proves_success: keeps_exit_status
                && separators
                    .all(|separator| matches!(separator, Separator::And | Separator::StrictPipe)),
            proves_failure: keeps_exit_status && after.is_empty() && !may_be_skipped,
            is_last_step: keeps_exit_status
                && after.is_empty()
                && before.iter().all(|step| is_silent(step) || is_build(step)),
            echoes: (steps.iter().filter(|step| program_name(&step.words) == "echo"))
                .map(|step| texts(&step.words[1..]).join(" "))
                .collect(),
            bundle_position: (words.last().map(|word| word.end)).filter(|_| whole.can_add_bundle()),
            argv,
        })
    }

    /// `command` with a result bundle added, if parsing it again shows that nothing else changed.
    pub fn with_bundle(&self, command: &str, bundle: &Path) -> Option<String> {
        let bundle = bundle.to_str()?;
        let head: String = command.chars().take(self.bundle_position?).collect();
        let tail = command.get(head.len()..)?;
        let rewritten = format!("{head} {BUNDLE_FLAG} {}{tail}", shlex::try_quote(bundle).ok()?);
        let expected = self.argv.iter().map(String::as_str).chain([BUNDLE_FLAG, bundle]);
        let argv = Self::find(&rewritten)?.argv;
        argv.iter().eq(expected).then_some(rewritten)
    }
}

/// The indices of the first step that builds and of the step to judge: the one that tests, else the last.
/// Several builds are accepted only as a chain like `swift build && swift test`, which has one status
/// and one run of tests.
fn build_steps(steps: &[Step]) -> Option<(usize, usize)> {
    let (mut indices, mut tests, mut xcodebuilds) = (Vec::new(), Vec::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        let words = without_wrappers(&step.words);
        let is_mention = |word: &Word| {
            let mut parts = word.text.split([' ', '\n', ';', '=', '/', '(']);
            parts.any(|part| part == "xcodebuild")
        };
        match CommandLine::parse(&texts(words)) {
            Some(call) => {
                xcodebuilds += usize::from(matches!(call, CommandLine::Xcodebuild(_)));
                indices.extend(builds(&call).then_some(index));
                tests.extend((call.operation() == Operation::Test).then_some(index));
            }
            None if !TEXT_PROGRAMS.contains(&program_name(words))
                && words.iter().any(is_mention) =>
            {
                return None;
            }
            None => {}
        }
    }
    let (&first, &last) = (indices.first()?, indices.last()?);
    let is_joined =
        steps.get(first + 1..=last)?.iter().all(|step| step.separator == Separator::And);
    let is_chain = xcodebuilds == 0 && tests.len() <= 1 && is_joined;
    (is_chain || (xcodebuilds <= 1 && first == last))
        .then_some((first, tests.pop().unwrap_or(last)))
}

fn builds(call: &CommandLine) -> bool {
    call.operation() != Operation::Exec
}

/// The words from the program on, past wrappers that keep its arguments, folder and status.
fn without_wrappers(mut words: &[Word]) -> &[Word] {
    loop {
        let rest = words.get(1..).unwrap_or_default();
        let leading =
            |belongs: fn(&str) -> bool| rest.iter().take_while(|word| belongs(&word.text)).count();
        let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        let own = match program_name(words) {
            "command" | "time" => 0,
            "env" => leading(|word| word.contains('=') && !word.starts_with('-')),
            "arch" | "caffeinate" => leading(|word| word.starts_with('-')),
            "nice" => leading(|word| word == "-n" || word.parse::<i8>().is_ok()),
            "timeout" | "gtimeout" => leading(is_number),
            _ => return words,
        };
        words = rest.get(own..).unwrap_or_default();
    }
}

/// A shell variable could hold any option, so assume `--help`. `None` if it could hold several words.
fn assuming_worst_expansions(words: &[Word]) -> Option<Vec<String>> {
    let worst = |word: &Word| {
        let mut start = word.text.chars().take_while(|&c| c != '$' && c != '`');
        match word.certainty {
            Certainty::AnyWords => None,
            Certainty::OneWord if !start.any(|c| ":=/".contains(c)) => Some("--help".to_owned()),
            _ => Some(word.text.clone()),
        }
    };
    words.iter().map(worst).collect()
}

/// Leaves out each unknown argument with its option, so that no report speaks of scheme `$SCHEME`.
fn literal_arguments(words: &[Word]) -> Vec<String> {
    let mut known: Vec<String> = Vec::new();
    for word in words {
        if word.is_literal() {
            known.push(word.text.clone());
        } else if CommandLine::parse(&known).is_some_and(|call| call.lacks_value()) {
            known.pop();
        }
    }
    known
}

fn view_through(filter: &Step) -> View {
    let mut arguments = filter.words.iter().skip(1).map(|word| word.text.as_str());
    // An argument that is neither an option nor a number is a file to read instead.
    let reads_stdin = arguments.all(|word| word.starts_with('-') || word.parse::<i64>().is_ok());
    match program_name(&filter.words) {
        "tee" => View::Whole,
        "cat" if filter.words.len() == 1 => View::Whole,
        "tail" if reads_stdin => View::End,
        "head" if reads_stdin => View::Part,
        "xcbeautify" | "xcpretty" => View::Part,
        _ => View::Selection,
    }
}

fn is_piped(step: &Step) -> bool {
    matches!(step.separator, Separator::Pipe | Separator::StrictPipe)
}

fn is_silent(step: &Step) -> bool {
    let is_verbose = |word: &Word| word.text.starts_with('-') && word.text.contains(['v', 'x']);
    let lists = step.words.len() == 1 && matches!(program_name(&step.words), "set" | "export");
    let is_quiet =
        SILENT_PROGRAMS.contains(&program_name(&step.words)) && !step.words.iter().any(is_verbose);
    step.words.is_empty() || (is_quiet && !lists)
}

fn program_name(words: &[Word]) -> &str {
    words.first().map_or("", |word| file_name(&word.text))
}

fn texts(words: &[Word]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_argument_takes_only_its_own_option_with_it() {
        let build = Build::find(r#"xcodebuild -scheme "$S" -alltargets "A=$B" test"#).unwrap();
        let known = shlex::split("xcodebuild -alltargets test").unwrap();
        assert_eq!(Some(build.call), CommandLine::parse(&known));
    }
}
