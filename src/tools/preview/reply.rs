//! What `RenderPreview` returns, on every Xcode.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::device::Device;
use super::options::Overrides;
use crate::model::device_title;
use crate::text;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rendered {
    pub display_name: Option<String>,
    pub source_line_number: Option<u32>,
    pub rendered_destination: Option<Device>,
    errors: Option<Vec<Message>>,
    snapshot: Option<Snapshot>,
    supported_overrides: Option<Supported>,
    /// Up to Xcode 26.4.
    error: Option<Message>,
    /// Up to Xcode 27.1, as is `supported`.
    preview_snapshot_path: Option<String>,
    #[serde(flatten)]
    supported: Supported,
}

#[derive(Debug, Deserialize)]
struct Message {
    message: String,
}

#[derive(Debug, Deserialize)]
struct Snapshot {
    path: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Supported {
    #[serde(alias = "supportedPreviewVariantOverrides")]
    preview_variants: Option<Map<String, Value>>,
    #[serde(alias = "supportedLocalizations")]
    localizations: Option<Vec<String>>,
    #[serde(alias = "supportedCanvasControlOverrides")]
    canvas_controls: Option<Map<String, Value>>,
    render_destinations: Option<Vec<Device>>,
}

impl Rendered {
    /// The same failure can come as a tool error or inside a success.
    pub fn refused(message: String) -> Self {
        Self { error: Some(Message { message }), ..Self::default() }
    }

    pub fn snapshot_path(&self) -> Option<&str> {
        let newer = self.snapshot.as_ref().and_then(|snapshot| snapshot.path.as_deref());
        newer.or(self.preview_snapshot_path.as_deref()).filter(|path| !path.is_empty())
    }

    /// The devices that a later call may prefer.
    pub fn offered_devices(&self) -> &[Device] {
        self.supported().render_destinations.as_deref().unwrap_or_default()
    }

    /// Whether Xcode names the device it drew on, and `title` is another's.
    pub fn is_on_other_device(&self, title: &str) -> bool {
        let device = self.rendered_destination.as_ref();
        device.is_some_and(|device| device.device_model_name.is_some() && !device.is_titled(title))
    }

    /// `iPhone 18 Pro (27.0)`.
    pub fn device(&self) -> Option<String> {
        let device = self.rendered_destination.as_ref()?;
        Some(device_title(device.device_model_name.as_ref()?, device.system_version.as_deref()))
    }

    pub fn errors(&self) -> impl Iterator<Item = &str> {
        let errors = self.errors.iter().flatten().chain(&self.error);
        errors.map(|error| error.message.as_str())
    }

    pub fn has_error(&self, marker: &str) -> bool {
        self.errors().any(|error| error.contains(marker))
    }

    /// Why an override cannot have taken effect. Xcode silently ignores some.
    pub fn unsupported(&self, overrides: &Overrides) -> Option<String> {
        let supported = self.supported();
        if let Some(groups) = &supported.preview_variants {
            for (group, name) in &overrides.preview_variant_overrides {
                let Some(names) = groups.get(group).map(names) else {
                    return Some(text::unknown(
                        "variant group",
                        group,
                        &Vec::from_iter(groups.keys()),
                    ));
                };
                if !names.is_empty() && !names.contains(&name.as_str()) {
                    return Some(text::unknown(group, name, &names));
                }
            }
        }
        if let (Some(locale), Some(known)) =
            (&overrides.preview_localization_override, &supported.localizations)
            && !known.iter().any(|each| language(each) == language(locale))
        {
            return Some(text::unknown("locale", locale, known));
        }
        // Xcode leaves the list out for a preview without controls, but also when it drew nothing.
        let mut controls = overrides.preview_canvas_control_overrides.iter().flatten();
        let (control, value) = controls.find(|(control, value)| {
            !value.is_null()
                && self.snapshot_path().is_some()
                && !supported.has_control(control, value)
        })?;
        Some(format!("This preview has no canvas control `{control}` with the value {value}."))
    }

    /// What `variants` can take, such as `Color Scheme: Light Appearance, Dark Appearance; Locale: en, de`.
    pub fn variants(&self) -> Option<String> {
        let supported = self.supported();
        let groups = supported.preview_variants.iter().flatten();
        let groups =
            groups.map(|(group, values)| format!("{group}: {}", text::list(&names(values), 3)));
        let locales = supported.localizations.iter().filter(|locales| locales.len() > 1);
        let all: Vec<String> = groups
            .chain(locales.map(|locales| format!("Locale: {}", text::list(locales, 4))))
            .collect();
        (!all.is_empty()).then(|| all.join("; "))
    }

    fn supported(&self) -> &Supported {
        self.supported_overrides.as_ref().unwrap_or(&self.supported)
    }
}

impl Supported {
    fn has_control(&self, control: &str, value: &Value) -> bool {
        let list = match control {
            "groupItemIndex" => "groupItems",
            "timelineIndex" => "timelineIndexes",
            "toggleState" => "toggleStates",
            _ => return false,
        };
        let values =
            self.canvas_controls.as_ref().and_then(|controls| controls.get(list)?.as_array());
        values.into_iter().flatten().any(|each| each.get("index").unwrap_or(each) == value)
    }
}

fn names(values: &Value) -> Vec<&str> {
    values.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn language(locale: &str) -> String {
    locale.split(['-', '_']).next().unwrap_or(locale).to_lowercase()
}
