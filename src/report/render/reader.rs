//! Who a text is for.

/// Decides whether omitted details are pointed to with the `report` tool or with `--json`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reader {
    #[default]
    Mcp,
    Shell,
}

impl Reader {
    /// Where to read what was left out. `arguments` are those of `report`.
    pub(super) fn pointer(self, arguments: &str) -> String {
        match self {
            Self::Mcp => format!("report({arguments})"),
            Self::Shell => "--json".to_owned(),
        }
    }
}
