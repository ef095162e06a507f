//! The `steps` argument of `ui` and `run`.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

const MAX_STDIN_BYTES: u64 = 1 << 20;

/// Only describes a step. `step::parse` checks them, since it can name the one at fault.
pub struct StepSchema;

impl JsonSchema for StepSchema {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = |description: &str| json_schema!({"type": "string", "description": description});
        let target = json_schema!({"type": "string"});
        json_schema!({"type": "object", "properties": {
            "tap": target,
            "type": text("Text to add"),
            "into": target,
            "set": text("Switch, slider or field"),
            "drag": target,
            "to": text("For set: on, off, 40% or text. For drag: a target"),
            "scroll": text("up, down, left or right"),
            "in": target,
            "until": target,
            "press": text("home, lock, return, backspace or tab"),
            "open": text("URL"),
            "expect": target,
            "expectGone": target,
            "timeout": {"type": "number", "description": "Seconds to wait"},
        }})
    }
}

/// Each of the `given` arguments is a step or a list of them as JSON, or `-` for stdin.
pub fn from_shell(given: Vec<String>) -> Result<Vec<Value>> {
    let mut steps = Vec::new();
    for mut json in given {
        if json == "-" {
            json.clear();
            std::io::stdin()
                .take(MAX_STDIN_BYTES + 1)
                .read_to_string(&mut json)
                .context("Cannot read the steps from stdin")?;
            ensure!(
                json.len() as u64 <= MAX_STDIN_BYTES,
                "The steps on stdin are longer than 1 MB."
            );
        }
        let json = json.trim_start_matches('\u{feff}');
        ensure!(!json.trim().is_empty(), "Step {} is empty. No step was run.", steps.len() + 1);
        for value in serde_json::Deserializer::from_str(json).into_iter() {
            let example = r#"'{"tap": "Sign in"}'"#;
            match value
                .with_context(|| format!("Step {} is no JSON such as {example}", steps.len() + 1))?
            {
                Value::Array(list) => steps.extend(list),
                step => steps.push(step),
            }
        }
    }
    Ok(steps)
}
