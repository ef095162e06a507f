//! One step of `xcodebuild`: its heading, its command lines, and why it failed.

use memchr::memmem;

use super::formatted;
use super::message::bounded;
use super::recent::Recent;
use crate::model::Diagnostic;

const IN_TARGET: &str = " (in target '";
const SCRIPT: &str = "PhaseScriptExecution";

#[derive(Debug, Default)]
pub struct Task {
    stage: Stage,
    /// For a script, `script `Lint` of target `Shop``.
    script: Option<String>,
    pub has_error: bool,
}

#[derive(Debug, Default, PartialEq)]
enum Stage {
    #[default]
    None,
    /// The indented lines under the heading.
    Commands,
    Output,
}

impl Task {
    /// If `line` is a heading such as `Ld /a/b (in target 'Shop' from project 'Shop')`, starts
    /// that step and returns its target.
    pub fn start<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let line = line
            .strip_suffix(')')
            .filter(|_| line.starts_with(|c: char| c.is_ascii_uppercase()))?;
        let (rule, arguments) = line.split_at(
            line.bytes().position(|byte| !(byte.is_ascii_alphanumeric() || byte == b'\\'))?,
        );
        if !arguments.starts_with(' ') || rule == "Command" || formatted::is_verb(rule) {
            return None;
        }
        let at = memmem::rfind(arguments.as_bytes(), IN_TARGET.as_bytes())?;
        let target = &arguments[at + IN_TARGET.len()..];
        let target =
            target.split_once("' ").map_or(target.trim_end_matches('\''), |(target, _)| target);
        let script = (rule == SCRIPT).then(|| {
            let name = arguments.split_once(" /").map_or("", |(name, _)| name.trim());
            bounded(&format!("script `{}` of target `{target}`", name.replace('\\', "")))
        });
        *self = Self { stage: Stage::Commands, script, has_error: false };
        Some(target)
    }

    pub fn is_open(&self) -> bool {
        self.stage != Stage::None
    }

    /// Returns whether `line` is one of the commands under the heading. A line is checked again
    /// without its time stamp, so returning false must not change the stage.
    pub fn take_command(&mut self, line: &[u8]) -> bool {
        let Some(command) = line.strip_prefix(b"    ").filter(|_| self.stage == Stage::Commands)
        else {
            return false;
        };
        if command.starts_with(b"/bin/sh -c ") {
            self.stage = Stage::Output;
        }
        true
    }

    /// Ends the commands, so that later indented lines count as output.
    pub fn start_output(&mut self) {
        if self.stage == Stage::Commands {
            self.stage = Stage::Output;
        }
    }

    /// `Command CodeSign failed with a nonzero exit code`.
    pub fn is_failure(line: &str) -> bool {
        let rest = line.strip_prefix("Command ").and_then(|rest| rest.split_once(' '));
        rest.is_some_and(|(_, rest)| {
            ["failed with a nonzero exit code", "failed with exit code", "failed due to signal"]
                .iter()
                .any(|words| rest.starts_with(words))
        })
    }

    /// The error for a `Command … failed` line. It quotes the step's output unless another error explains it.
    pub fn failure(&self, line: &str, recent: &Recent, build_has_errors: bool) -> Diagnostic {
        let rule = line.split(' ').nth(1).unwrap_or_default();
        // A compiler's errors can be printed under a different heading from its failure.
        let is_compiler = rule.contains("Swift") || rule == "CompileC";
        let is_explained = self.has_error || is_compiler && build_has_errors;
        let mut error = Diagnostic::unlocated(bounded(line));
        if let Some(script) = self.script.as_ref().filter(|_| rule == SCRIPT) {
            // On a line of its own, so that the first still matches a result bundle's copy.
            error.message += &format!("\nin {script}");
        }
        if rule == SCRIPT || !is_explained {
            error.notes = recent.output();
        }
        error
    }
}
