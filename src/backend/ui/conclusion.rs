//! Words how the steps ended, as evidence.

use std::sync::LazyLock;

use regex::Regex;

use super::play::Stop;
use super::screen::wording::one_line;
use super::secrets::Secrets;
use super::step::Step;
use crate::model::{Diagnostic, Doubt, Evidence, Excerpt, Outcome};
use crate::text::{self, pattern};

const MOST_ERROR_LINES: usize = 3;

/// `step 2 of 3, tap `Pay``.
pub fn step_title(steps: &[Step], index: usize, secrets: &Secrets) -> String {
    let Some(step) = steps.get(index) else { return String::new() };
    let (verb, target) = step.verb.title();
    let target = target.map(|target| {
        let mut name = one_line(&target.0);
        secrets.mask(&mut name);
        format!(" `{}`", text::shorten(&name, 80))
    });
    format!("step {} of {}, {verb}{}", index + 1, steps.len(), target.unwrap_or_default())
}

/// `crash` is the cause of the app's end, if it has ended.
pub fn evidence(stop: Option<Stop>, step: &str, crash: Option<Diagnostic>) -> Evidence {
    let at_step = |problem: &str| {
        if step.is_empty() { problem.to_owned() } else { format!("{step}: {problem}") }
    };
    let failed =
        |error| Evidence { outcome: Outcome::Failed, errors: vec![error], ..Evidence::default() };
    match (crash, stop) {
        (Some(cause), _) => failed(cause),
        (None, None) => Evidence { outcome: Outcome::Succeeded, ..Evidence::default() },
        (None, Some(Stop::Failed(problem))) => Evidence::failed(at_step(&problem)),
        (None, Some(Stop::Unverified(doubt))) => match at_step(&doubt).split_once('\n') {
            Some((reason, advice)) => Evidence::doubtful(Doubt::with_detail(reason, advice)),
            None => Evidence::doubtful(at_step(&doubt)),
        },
        (None, Some(Stop::AppEnded | Stop::Cancelled)) => Evidence::default(),
    }
}

/// The lines of a console that speak of trouble. They never change a verdict.
pub fn console_errors(console: &[String]) -> Option<Excerpt> {
    static TROUBLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u:error|exception|\bfault\b|\bfail(ed|ure)\b)"));
    let errors: Vec<&String> = console.iter().filter(|line| TROUBLE.is_match(line)).collect();
    let title = match errors.len() {
        0 => return None,
        1..=MOST_ERROR_LINES => "New errors in the console".to_owned(),
        total => format!("New errors in the console, first {MOST_ERROR_LINES} of {total}"),
    };
    // The mark keeps a line of the app's from passing for one of the screen's.
    let lines =
        errors.iter().take(MOST_ERROR_LINES).map(|line| format!("> {}", text::shorten(line, 200)));
    Some(Excerpt { title, lines: lines.collect() })
}
