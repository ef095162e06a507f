//! Prints a report for a person or a script.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::{github, junit, wording};
use crate::report::render::{self, Reader};
use crate::report::{Report, Verdict};
use crate::text::{self, secrets};

#[derive(Clone, Debug, clap::Args)]
pub struct Format {
    /// Print the whole report as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

/// Prints to stdout, in colour on a terminal, and returns the verdict's exit status.
pub fn print(report: &Report, format: Format) -> Result<ExitCode> {
    let report = &wording::report_for_shell(report.clone());
    let is_github = github::is_detected();
    let written = if format.json {
        // `\u0023` is `#`. GitHub's runner would obey a `##[command]` in a test's message.
        let json = json(report)?.replace("##[", "#\\u0023[");
        writeln!(io::stdout(), "{json}")
    } else {
        let mut text = render::text(report, Reader::Shell);
        if is_github {
            text = render::github::without_commands(&text);
        }
        writeln!(anstream::stdout(), "{}", coloured(&text, report.verdict))
    };
    match (is_github, format.json) {
        (true, true) => github::publish(report, io::stderr()),
        (true, false) => github::publish(report, io::stdout()),
        (false, _) => {}
    }
    if let Some(path) = &format.junit {
        junit::write(path, report)?;
    }
    unless_reader_left(written)?;
    Ok(report.verdict.exit_status().into())
}

pub fn print_text(answer: &str) -> io::Result<()> {
    let mut answer = text::sanitized(answer);
    if github::is_detected() {
        answer = render::github::without_commands(&answer);
    }
    unless_reader_left(writeln!(io::stdout(), "{answer}"))
}

/// A reader such as `head` may leave early, which is no error.
fn unless_reader_left(written: io::Result<()>) -> io::Result<()> {
    written.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

fn json(report: &Report) -> Result<String> {
    let mut bytes = Vec::new();
    report.serialize(&mut Serializer::with_formatter(&mut bytes, SafeStrings))?;
    Ok(String::from_utf8(bytes)?)
}

/// Hides secrets, and escapes the control codes from U+007F up, which JSON allows and terminals obey.
struct SafeStrings;

impl Formatter for SafeStrings {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        json: &mut W,
        text: &str,
    ) -> io::Result<()> {
        secrets::hide_values(text).chars().try_for_each(|c| match c.is_control() {
            true => write!(json, "\\u{:04x}", u32::from(c)),
            false => json.write_all(c.encode_utf8(&mut [0; 4]).as_bytes()),
        })
    }
}

fn coloured(text: &str, verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Passed => AnsiColor::Green,
        Verdict::Failed => AnsiColor::Red,
        Verdict::Unverified | Verdict::Cancelled => AnsiColor::Yellow,
    };
    let paint = |style: Style, text: &str| format!("{style}{text}{style:#}");
    let error = paint(AnsiColor::Red.on_default().bold(), "error:");
    let lines = text.lines().enumerate().map(|(index, line)| match index {
        0 => paint(colour.on_default().bold(), line),
        1 => paint(Style::new().dimmed(), line),
        _ if line.starts_with(' ') => line.to_owned(),
        _ => line.replacen("error:", &error, 1),
    });
    lines.collect::<Vec<_>>().join("\n")
}
