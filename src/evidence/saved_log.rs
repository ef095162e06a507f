//! Findings from a log alone, with no exit status and no result bundle.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, bail};

use crate::log::Parser;
use crate::model::{Expectation, Findings, JobContext, Operation, Outcome, Via};
use crate::text;

/// Small enough to stay in the processor's cache while it is parsed.
const CHUNK_BYTES: usize = 64 << 10;
/// How much of the start shows whether the input is text.
const OPENING_BYTES: u64 = 8;

/// What a log says that it did, where, and how that went.
pub struct SavedLog {
    pub operation: Operation,
    pub context: JobContext,
    pub findings: Findings,
    /// Whether anything in it is recognised as part of a build or of tests.
    pub shows_work: bool,
}

impl SavedLog {
    pub fn read(input: impl Read, allow_skipped: bool) -> Result<Self> {
        let mut parser = Parser::new();
        let is_empty = feed(input, &mut parser)?;
        let last_step = parser.step().map(|step| text::shorten(step, 200).into_owned());
        let mut parsed = parser.finish();
        let (operation, context) = (parsed.operation, std::mem::take(&mut parsed.context));
        let requested = std::mem::take(&mut parsed.requested);
        let stops_before_tests = parsed.expects_tests && operation == Operation::Build;
        let (tail, blind_spots) = (parsed.tail.clone(), std::mem::take(&mut parsed.blind_spots));

        let mut findings = Findings::from(parsed.into_evidence(None));
        findings.expectation = Expectation { requested, allow_skipped };
        findings.attachments.notes_on_pass = blind_spots;
        let evidence = &mut findings.evidence;
        if stops_before_tests && evidence.outcome == Outcome::Succeeded {
            evidence.doubt("the tests were built, but the log stops before any ran");
        }
        let shows_work = last_step.is_some()
            || context.via.is_some()
            || evidence.outcome != Outcome::Unknown
            || evidence.tests.is_some()
            || !evidence.errors.is_empty();
        let has_failed_test = evidence.has_failed_tests();
        if evidence.outcome == Outcome::Unknown
            && evidence.errors.is_empty()
            && !has_failed_test
            && evidence.doubts.is_empty()
        {
            // If no build step began, the last lines may explain why.
            if last_step.is_none() && !tail.lines.is_empty() {
                evidence.excerpts.push(tail);
            }
            evidence.doubt(match last_step {
                _ if is_empty => "the log is empty".to_owned(),
                Some(step) => {
                    format!("the log is incomplete: it stops at `{step}` without a verdict")
                }
                None => "the log is incomplete: it stops without a verdict".to_owned(),
            });
            let mut advice = "A whole log includes stderr (`2>&1`).".to_owned();
            // `-quiet` prints no tests either.
            if context.via != Some(Via::Swift) && evidence.tests.is_none() {
                advice += " With `-quiet`, xcodebuild never says that it succeeded.";
            }
            findings.attachments.notes.push(advice);
        }
        Ok(Self { operation, context, findings, shows_work })
    }
}

/// Returns whether the input was empty.
fn feed(mut input: impl Read, parser: &mut Parser) -> Result<bool> {
    let mut opening = Vec::new();
    input.by_ref().take(OPENING_BYTES).read_to_end(&mut opening)?;
    match opening[..] {
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => {
            bail!(
                "it is UTF-16. Convert it first: `iconv -f UTF-16 -t UTF-8 FILE | xcproof condense`"
            )
        }
        [0x1f, 0x8b, ..] => {
            bail!("it is compressed. Unpack it first: `gunzip -c FILE | xcproof condense`")
        }
        [b'P', b'K', 3, 4, ..] => bail!(
            "it is a zip archive. Give a result bundle to `xcproof inspect`, or unpack it and name one log"
        ),
        _ => parser.feed(&opening),
    }
    let mut input = BufReader::with_capacity(CHUNK_BYTES, input);
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(opening.is_empty());
        }
        parser.feed(chunk);
        let length = chunk.len();
        input.consume(length);
    }
}
