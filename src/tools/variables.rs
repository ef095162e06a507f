//! The `env` argument of `run`, `test` and `session_set_defaults`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// Takes a map, or a list of `{key, value}` from a client whose schemas cannot hold a map.
pub fn deserialize_map<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<BTreeMap<String, String>>, D::Error> {
    let variable = |name: Option<&str>, value: &Value| match value {
        Value::String(text) => Some((name?.to_owned(), text.clone())),
        Value::Number(_) | Value::Bool(_) => Some((name?.to_owned(), value.to_string())),
        _ => None,
    };
    let variables = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::Object(map) => map.iter().map(|(name, value)| variable(Some(name), value)).collect(),
        Value::Array(list) => {
            list.iter().map(|each| variable(each["key"].as_str(), &each["value"])).collect()
        }
        _ => None,
    };
    variables.map(Some).ok_or_else(|| {
        de::Error::custom("`env` takes a map from names to text, or a list of {key, value}")
    })
}

pub fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(String, String)>, D::Error> {
    Ok(deserialize_map(deserializer)?.into_iter().flatten().collect())
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn check(env: &BTreeMap<String, String>) -> Result<()> {
    for (name, value) in env {
        ensure!(
            !name.is_empty() && !name.contains(['=', '\0']),
            "`env` has {name:?}, which cannot name a variable."
        );
        ensure!(!value.contains('\0'), "`env` cannot hold a NUL character.");
    }
    Ok(())
}
