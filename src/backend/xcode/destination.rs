//! Matches a device name, a UDID or a platform to one of Xcode's destinations, which carry no UDID.

use anyhow::{Result, bail};

use super::Xcode;
use crate::apple::simctl::{self, Device};
use crate::bridge::payload::{Destinations, RunDestination};
use crate::model::{OsVersion, Platform, split_title};
use crate::{bridge, text};

impl Xcode<'_> {
    /// The titles to try, best first, or `None` when the active destination already matches.
    pub(super) async fn choose_destination(
        &self,
        listed: &Destinations,
    ) -> Result<Option<Vec<String>>> {
        let active = listed.active_destination_display_title.as_deref();
        let wanted = self.request.bridge_destination().unwrap_or_default();
        let titles = match (wanted.device.as_deref(), wanted.platform) {
            (Some(device), None) if Some(device) == active => return Ok(None),
            (Some(device), platform) => {
                let titles = self.titles_for(device, wanted.is_latest_os, listed).await?;
                let mut chosen =
                    listed.destinations.iter().filter(|each| titles.contains(&each.display_title));
                if let Some(platform) = platform.filter(|platform| platform.ends_with("Simulator"))
                    && chosen
                        .any(|each| each.platform_identifier.is_some() && !is_on(each, platform))
                {
                    bail!("`{device}` is not on platform `{platform}`. Leave the platform out.");
                }
                titles
            }
            (None, Some(platform)) => {
                let fitting = listed
                    .destinations
                    .iter()
                    .filter(|each| each.is_eligible != Some(false) && is_on(each, platform));
                let rank = |each: &&RunDestination| {
                    (
                        Some(each.display_title.as_str()) == active,
                        !each.is_generic_device,
                        each.is_simulator,
                        version(each),
                    )
                };
                let Some(best) = fitting.rev().max_by_key(rank) else {
                    bail!(
                        "The scheme has no destination for platform `{platform}`. It has: {}.",
                        text::list(&all_titles(listed), 8)
                    );
                };
                vec![best.display_title.clone()]
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(titles).filter(|titles| titles.first().map(String::as_str) != active))
    }

    /// Returns the title that Xcode accepted.
    pub(super) async fn switch_destination(
        &self,
        titles: &[String],
        listed: &Destinations,
    ) -> Result<String> {
        let known = all_titles(listed);
        // Xcode leaves incompatible destinations out of its list, and says why only when asked for one.
        let mut why = String::new();
        for title in titles {
            match self.switch_title(title).await {
                Ok(accepted) => return Ok(accepted),
                Err(refusal @ bridge::Error::Refused(_)) if !known.contains(&title.as_str()) => {
                    why = format!("\n{refusal}");
                }
                Err(error) => return Err(error.into()),
            }
        }
        let wanted = self.request.destination.as_ref().map_or("", |wanted| &wanted.value);
        bail!(text::unknown("destination", wanted, &known) + &why)
    }

    async fn titles_for(
        &self,
        wanted: &str,
        is_latest_os: bool,
        listed: &Destinations,
    ) -> Result<Vec<String>> {
        let is_udid =
            wanted.len() >= 24 && wanted.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let lower = wanted.to_lowercase();
        let having = |is_match: &dyn Fn(&RunDestination) -> bool| -> Vec<&RunDestination> {
            listed.destinations.iter().filter(|each| is_match(each)).collect()
        };
        let mut matches = having(&|each| {
            each.display_title.to_lowercase() == lower
                || (is_udid && each.display_title.to_lowercase().contains(&lower))
        });
        if matches.is_empty() {
            matches = having(&|each| device_name(each).to_lowercase() == lower);
        }
        if matches.is_empty() {
            // A placeholder's title can end in its architectures: `Any iOS Device (arm64)`.
            let start = format!("{lower} (");
            matches = having(&|each| {
                each.is_generic_device && each.display_title.to_lowercase().starts_with(&start)
            });
        }
        let is_active = |each: &&&RunDestination| {
            Some(&each.display_title) == listed.active_destination_display_title.as_ref()
        };
        let settled = match matches.as_slice() {
            [only] => Some(*only),
            several if is_latest_os => newest(several),
            several => several.iter().find(is_active).copied(),
        };
        if let Some(destination) = settled {
            return eligible(destination);
        }

        // Only simctl knows UDIDs, which device is booted, and the simulators missing from a truncated list.
        let devices = simctl::devices(&self.session.toolchain).await.unwrap_or_default();
        let device = simctl::resolve(&devices, Some(wanted), None).ok();
        let candidates =
            device.map(|device| having(&|each| is_device(each, device))).unwrap_or_default();
        match (device, candidates.as_slice()) {
            (Some(device), [destination]) => {
                let is_same_name_and_os = |other: &&Device| {
                    other.is_available && other.name == device.name && other.os == device.os
                };
                if devices.iter().filter(is_same_name_and_os).count() > 1
                    && !destination.display_title.contains(&device.udid)
                {
                    self.job.note(format!("Ambiguous: several simulators are `{}`, and Xcode does not say which it used. `backend: \"cli\"` goes by UDID.", device.title()));
                }
                eligible(destination)
            }
            (Some(device), [_, _, ..]) => {
                bail!(
                    "`{wanted}` is ambiguous: several of Xcode's destinations are `{}`. Name one by its title, or pass `backend: \"cli\"`, which goes by UDID.",
                    device.title()
                )
            }
            _ if !matches.is_empty() => newest(&matches).map_or(Ok(Vec::new()), eligible),
            // Xcode adds the version, then the UDID, to a title only when needed to make it unique.
            (Some(device), _) if listed.truncated => {
                let is_unique = devices
                    .iter()
                    .filter(|other| other.is_available && other.name == device.name)
                    .count()
                    == 1;
                let titles = [
                    is_unique.then(|| device.name.clone()),
                    Some(format!("{} ({}, {})", device.name, device.os, device.udid)),
                    Some(device.title()),
                ];
                Ok(titles.into_iter().flatten().collect())
            }
            (None, _) if listed.truncated => Ok(vec![wanted.to_owned()]),
            _ => bail!(text::unknown("destination", wanted, &all_titles(listed))),
        }
    }
}

fn eligible(destination: &RunDestination) -> Result<Vec<String>> {
    if destination.is_eligible == Some(false) {
        let why = destination.ineligibility_message.as_deref().unwrap_or("Xcode gives no reason");
        bail!(
            "The scheme cannot use `{}` ({why}). Choose another destination.",
            destination.display_title
        );
    }
    Ok(vec![destination.display_title.clone()])
}

fn all_titles(listed: &Destinations) -> Vec<&str> {
    listed.destinations.iter().map(|each| each.display_title.as_str()).collect()
}

/// The title without the ` (27.0)` or ` (27.0, UDID)` that Xcode adds to make it unique. `iPad (A16)` is
/// unchanged.
fn device_name(destination: &RunDestination) -> &str {
    let title = destination.display_title.as_str();
    let split = split_title(title).filter(|&(_, os)| Some(os) == destination.os_version.as_deref());
    split.map_or(title, |(name, _)| name)
}

fn is_device(destination: &RunDestination, device: &Device) -> bool {
    let suffix = &destination.display_title[device_name(destination).len()..];
    let may_be_udid = !suffix.contains(',') || suffix.contains(&device.udid);
    destination.is_simulator
        && device_name(destination) == device.name
        && may_be_udid
        && destination
            .os_version
            .as_deref()
            .is_none_or(|os| device.runs(os) || os.starts_with(&format!("{}.", device.os)))
}

/// A platform without `Simulator`, such as `iOS`, matches both devices and simulators.
fn is_on(destination: &RunDestination, platform: &str) -> bool {
    let own = destination.platform_identifier.as_deref().and_then(Platform::named);
    own.is_some()
        && own == Platform::named(platform)
        && (destination.is_simulator || !platform.to_lowercase().ends_with("simulator"))
}

fn newest<'a>(destinations: &[&'a RunDestination]) -> Option<&'a RunDestination> {
    destinations.iter().rev().copied().max_by_key(|each| version(each))
}

fn version(destination: &RunDestination) -> Option<OsVersion> {
    destination.os_version.as_deref().map(OsVersion::parse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_is_no_part_of_a_name() {
        let name = |title: &str| {
            device_name(&RunDestination {
                display_title: title.into(),
                os_version: Some("18.6".into()),
                ..RunDestination::default()
            })
            .to_owned()
        };
        assert_eq!(name("iPhone 16 Pro (18.6, 0000-1111)"), "iPhone 16 Pro");
        assert_eq!(name("iPhone SE (3rd generation) (18.6)"), "iPhone SE (3rd generation)");
        assert_eq!(name("iPhone SE (3rd generation)"), "iPhone SE (3rd generation)");
    }
}
