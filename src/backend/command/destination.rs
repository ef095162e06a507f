//! Where to build for. A simulator is always named by its UDID, since names repeat across runtimes.

use std::cmp::Reverse;

use anyhow::{Result, bail};

use super::action::BuildAction;
use super::lookup::Lookup;
use crate::apple::devicectl::{self, PhysicalDevice};
use crate::apple::project_files::Target;
use crate::apple::simctl::{self, Device, NoSuchDevice};
use crate::apple::xcodebuild::Listed;
use crate::model::{DestinationQuery, OsVersion, Platform, Specifier, device_title, split_title};
use crate::request::Request;
use crate::text;

const MAC: &str = "macOS";
const CATALYST: &str = "Mac Catalyst";

#[derive(Clone, Debug)]
pub struct Destination {
    pub kind: DestinationKind,
    pub title: String,
    /// The value of `-destination`. Empty if `extraArgs` give the destination.
    pub(super) specifier: String,
}

#[derive(Clone, Debug)]
pub enum DestinationKind {
    Simulator(Device),
    Mac,
    /// A physical device that `devicectl` lists. Only `run` asks it.
    Device(PhysicalDevice),
    /// Any other physical device, or a placeholder such as `Any iOS Device`.
    Elsewhere,
}

/// Whether the request asks for nothing but this Mac.
pub fn is_this_mac(request: &Request) -> bool {
    match &request.destination {
        Some(wanted) => DestinationQuery::parse(&wanted.value) == DestinationQuery::Mac,
        None => request
            .platform
            .as_deref()
            .is_none_or(|name| Platform::named(name) == Some(Platform::MacOs)),
    }
}

/// An `sdk` from `extraArgs` narrows the choice as a platform does.
pub async fn choose(
    lookup: &Lookup<'_>,
    scheme: &str,
    request: &Request,
    action: BuildAction<'_>,
    sdk: Option<&str>,
) -> Result<Destination> {
    let sdk = sdk.map(|sdk| sdk.trim_end_matches(|c: char| !c.is_alphabetic()));
    let platform = sdk.or(request.platform.as_deref());
    let wanted = request.destination.as_ref();
    let query =
        wanted.map(|wanted| wanted.value.as_str()).or(platform).map(DestinationQuery::parse);
    match (query, wanted) {
        (Some(DestinationQuery::Mac), _) => Ok(Destination::mac()),
        (Some(DestinationQuery::Catalyst), _) => Ok(Destination::catalyst()),
        (Some(DestinationQuery::Specifier(_)), Some(wanted)) => {
            from_specifier(lookup, &wanted.value).await
        }
        (Some(DestinationQuery::Device(name)), Some(wanted)) => {
            // A default platform does not overrule the device that the call names.
            let platform = platform.filter(|_| !wanted.from_call);
            match placeholder(name) {
                Some(placeholder) => Ok(placeholder),
                None => find_by_name(lookup, scheme, name, platform, request, action).await,
            }
        }
        _ => default_destination(lookup, scheme, action, platform).await,
    }
}

/// The scheme's usable destinations, each as it can be named.
pub async fn list(lookup: &Lookup<'_>, scheme: &str) -> Result<Vec<String>> {
    let listed = lookup.destinations(scheme).await?;
    let line = |each: &Listed| {
        let parts = [Some(title(each)), Some(each.platform.clone()), each.id.clone()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    };
    let mut lines: Vec<String> = listed.iter().filter(|each| each.is_eligible).map(line).collect();
    // A destination is listed once for each architecture.
    lines.dedup();
    Ok(lines)
}

/// A placeholder such as `Any iOS Device`, which needs no look-up.
fn placeholder(name: &str) -> Option<Destination> {
    let platforms = Platform::ALL
        .into_iter()
        .flat_map(|each| [each.name().to_owned(), format!("{} Simulator", each.name())]);
    let mut all = platforms.map(|platform| Destination::generic(&platform));
    all.find(|each| each.title.eq_ignore_ascii_case(name.trim()))
}

/// Finds `wanted` among the simulators, then among the scheme's destinations. If both look-ups fail, the name
/// is left for `xcodebuild` to find.
async fn find_by_name(
    lookup: &Lookup<'_>,
    scheme: &str,
    wanted: &str,
    platform: Option<&str>,
    request: &Request,
    action: BuildAction<'_>,
) -> Result<Destination> {
    let (devices, simctl_error) = simulators(lookup).await;
    let use_latest_os = request.use_latest_os == Some(true);
    let unknown = match simctl::resolve(&devices, Some(wanted), platform) {
        Ok(device) if use_latest_os && device.name.eq_ignore_ascii_case(wanted) => {
            return Ok(Destination::simulator(newest_namesake(&devices, device)));
        }
        Ok(device) => return Ok(Destination::simulator(device)),
        Err(error) if error.is::<NoSuchDevice>() => error,
        Err(error) => return Err(error),
    };
    if let BuildAction::Run = action {
        let connected = devicectl::devices(lookup.toolchain).await.unwrap_or_default();
        if let Some(device) = devicectl::resolve(connected, wanted)? {
            return Ok(Destination::device(device));
        }
    }
    let has_simctl_failed = simctl_error.is_some();
    // An app is launched through `simctl`.
    if let (Some(error), BuildAction::Run) = (simctl_error, action) {
        return Err(error);
    }
    let listed = lookup.destinations(scheme).await.unwrap_or_default();
    let is_wanted = |each: &&Listed| {
        let names = [Some(title(each)), Some(each.name.clone()), each.id.clone()];
        names.iter().flatten().any(|name| name.to_lowercase() == wanted.to_lowercase())
    };
    let mut matching: Vec<&Listed> = listed.iter().filter(is_wanted).collect();
    matching
        .sort_by_key(|each| (!each.is_eligible, Reverse(each.os.as_deref().map(OsVersion::parse))));
    let newest = matching.first().map(|each| &each.os);
    let mut ids: Vec<&str> = matching
        .iter()
        .filter(|each| each.is_eligible && Some(&each.os) == newest)
        .filter_map(|each| each.id.as_deref())
        .collect();
    ids.dedup();
    let lists_no_devices = listed.iter().all(|each| each.id.is_none());
    match matching.first() {
        Some(_) if ids.len() > 1 => bail!(
            "Several devices are called `{wanted}`. Name one by its UDID: {}.",
            ids.join(", ")
        ),
        Some(found) if found.is_eligible => Ok(Destination::listed(found)),
        Some(found) => bail!(
            "Scheme `{scheme}` cannot use `{wanted}`. {}",
            found.error.as_deref().unwrap_or("Choose another destination.")
        ),
        None if lists_no_devices && (has_simctl_failed || request.is_device_id) => {
            Ok(Destination::unchecked(wanted, request.is_device_id))
        }
        None if lists_no_devices => {
            bail!("{unknown} xcodebuild lists no devices, so name a connected one by its UDID.")
        }
        None => {
            let others =
                listed.iter().filter(|each| each.is_eligible).map(|each| (&each.name, title(each)));
            let simulators = devices
                .iter()
                .filter(|device| device.is_available)
                .map(|device| (&device.name, device.title()));
            // Suggest names without versions unless `wanted` has one, or no suggestion would look close.
            let alike = |(name, title): (&String, String)| {
                if wanted.ends_with(')') { title } else { name.clone() }
            };
            let mut titles: Vec<String> = others.chain(simulators).map(alike).collect();
            titles.sort();
            bail!(text::unknown("destination", wanted, &titles))
        }
    }
}

/// `xcodebuild`'s own form, such as `platform=iOS Simulator,name=iPhone 17`.
pub async fn from_specifier(lookup: &Lookup<'_>, specifier: &str) -> Result<Destination> {
    let as_given =
        |kind| Destination { kind, title: specifier.to_owned(), specifier: specifier.to_owned() };
    let fields = Specifier::parse(specifier);
    if fields.is_mac() {
        return Ok(as_given(DestinationKind::Mac));
    }
    let Some(wanted) = fields.simulator_query() else {
        return Ok(as_given(DestinationKind::Elsewhere));
    };
    let Ok(devices) = simctl::devices(lookup.toolchain).await else {
        return Ok(as_given(DestinationKind::Elsewhere));
    };
    let mut destination = match simctl::resolve(&devices, Some(&wanted), fields.platform) {
        Ok(device) if fields.is_latest_os => {
            Destination::simulator(newest_namesake(&devices, device))
        }
        Ok(device) => Destination::simulator(device),
        Err(error) if fields.is_simulator() => return Err(error),
        Err(_) => return Ok(as_given(DestinationKind::Elsewhere)),
    };
    destination.specifier.extend(fields.arch.map(|arch| format!(",arch={arch}")));
    Ok(destination)
}

pub fn newest_namesake<'a>(devices: &'a [Device], device: &'a Device) -> &'a Device {
    let namesakes = devices.iter().filter(|other| other.is_available && other.name == device.name);
    namesakes
        .fold(device, |best, other| if other.version() > best.version() { other } else { best })
}

/// The one booted simulator that fits, else the newest that does, else this Mac, natively or with Catalyst.
async fn default_destination(
    lookup: &Lookup<'_>,
    scheme: &str,
    action: BuildAction<'_>,
    platform: Option<&str>,
) -> Result<Destination> {
    let target = lookup.main_target(scheme).filter(|target| !target.platforms().is_empty());
    if platform.is_none() && target.is_some_and(|target| target.platforms() == [Platform::MacOs]) {
        return Ok(Destination::mac());
    }
    // A scheme for this Mac needs no working `simctl`.
    let (mut devices, simctl_error) = simulators(lookup).await;
    devices.retain(|device| device.is_available);
    let mut fitting = devices.clone();
    fitting.retain(|device| target.is_some_and(|target| fits(target, device)));
    let mut has_mac = target.is_some_and(|target| target.platforms().contains(&Platform::MacOs));
    let mut has_catalyst = false;
    if fitting.is_empty() && (target.is_none() || simctl_error.is_none()) {
        let udids = devices.iter().map(|device| device.udid.as_str()).collect();
        let mut listed = lookup.usual_destinations(scheme, udids).await.unwrap_or_default();
        fitting = devices;
        // If nothing is listed, go on: the build will fail too, with a better report.
        if !listed.is_empty() {
            listed.retain(|each| each.is_eligible);
            has_catalyst = listed.iter().any(|each| each.variant.as_deref() == Some(CATALYST));
            listed.retain(|each| each.variant.is_none());
            has_mac = listed.iter().any(|each| each.platform == MAC);
            let is_listed = |device: &Device| {
                let mut ids = listed.iter().filter_map(|each| each.id.as_ref());
                ids.any(|id| *id == device.udid)
            };
            // While CoreSimulator starts, the list can name a platform and none of its devices.
            let names_devices = fitting.iter().any(is_listed);
            fitting.retain(|device| {
                let platform = format!("{} Simulator", device.platform);
                is_listed(device)
                    || !names_devices && listed.iter().any(|each| each.platform == platform)
            });
        }
    }
    let is_preferred = |device: &Device| device.is_booted() || device.platform == "iOS";
    if platform.is_none() && has_mac && !fitting.iter().any(is_preferred) {
        return Ok(Destination::mac());
    }
    // A build runs nothing on the simulator, so it need not ask which of several booted ones is meant.
    let is_build = matches!(action, BuildAction::Build | BuildAction::BuildForTesting);
    if let Some(error) = simctl_error {
        let own = target
            .filter(|_| is_build && platform.is_none())
            .map(Target::platforms)
            .unwrap_or_default();
        return own
            .first()
            .map(|own| Destination::generic(&format!("{} Simulator", own.name())))
            .ok_or(error);
    }
    if is_build && fitting.iter().filter(|device| device.is_booted()).count() > 1 {
        fitting.iter_mut().for_each(|device| device.state.clear());
    }
    if fitting.is_empty() && has_catalyst && platform.is_none() {
        return Ok(Destination::catalyst());
    }
    if fitting.is_empty() {
        bail!(
            "No installed simulator fits scheme `{scheme}`. Install a runtime in Xcode's settings, or name a `destination`, such as a connected device or `generic/platform=iOS`."
        );
    }
    Ok(Destination::simulator(simctl::resolve(&fitting, None, platform)?))
}

/// The simulators, or an empty list and the error if `simctl` fails.
async fn simulators(lookup: &Lookup<'_>) -> (Vec<Device>, Option<anyhow::Error>) {
    match simctl::devices(lookup.toolchain).await {
        Ok(devices) => (devices, None),
        Err(error) => (Vec::new(), Some(error)),
    }
}

fn fits(target: &Target, device: &Device) -> bool {
    let Some(platform) = Platform::named(&device.platform) else {
        return false;
    };
    let oldest = target.setting(platform.deployment_setting());
    // An iPad runs an iPhone's apps, but not the other way round.
    let is_for_ipad = target
        .setting("TARGETED_DEVICE_FAMILY")
        .is_some_and(|families| families.contains('2') && !families.contains('1'));
    target.platforms().contains(&platform)
        && oldest.is_none_or(|oldest| device.version() >= OsVersion::parse(&oldest).without_patch())
        && !(is_for_ipad && device.name.starts_with("iPhone"))
}

/// The destination's title as Xcode's toolbar shows it.
fn title(listed: &Listed) -> String {
    device_title(&listed.name, variant(listed).as_deref().or(listed.os.as_deref()))
}

/// The listed `Designed for [iPad,iPhone]` is no valid value, as it holds a comma.
fn variant(listed: &Listed) -> Option<String> {
    Some(listed.variant.as_ref()?.replace("[iPad,iPhone]", "iPad"))
}

impl Destination {
    fn mac() -> Self {
        Self {
            kind: DestinationKind::Mac,
            title: "My Mac".to_owned(),
            specifier: format!("platform={MAC}"),
        }
    }

    fn catalyst() -> Self {
        Self {
            kind: DestinationKind::Mac,
            title: format!("My Mac ({CATALYST})"),
            specifier: format!("platform={MAC},variant={CATALYST}"),
        }
    }

    fn generic(platform: &str) -> Self {
        let title =
            if platform == MAC { "Any Mac".to_owned() } else { format!("Any {platform} Device") };
        Self {
            kind: DestinationKind::Elsewhere,
            title,
            specifier: format!("generic/platform={platform}"),
        }
    }

    /// A UDID, name or title that is left for `xcodebuild` to find.
    fn unchecked(wanted: &str, is_device_id: bool) -> Self {
        let is_id = is_device_id || wanted.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        let specifier = match split_title(wanted) {
            _ if is_id => format!("id={wanted}"),
            Some((name, os)) => format!("name={name},OS={os}"),
            None => format!("name={wanted}"),
        };
        Self { kind: DestinationKind::Elsewhere, title: wanted.to_owned(), specifier }
    }

    fn simulator(device: &Device) -> Self {
        Self {
            title: device.title(),
            specifier: format!("platform={} Simulator,id={}", device.platform, device.udid),
            kind: DestinationKind::Simulator(device.clone()),
        }
    }

    fn device(device: PhysicalDevice) -> Self {
        Self {
            title: device.title(),
            specifier: format!("platform={},id={}", device.platform, device.udid),
            kind: DestinationKind::Device(device),
        }
    }

    fn listed(listed: &Listed) -> Self {
        let platform = &listed.platform;
        let mut specifier = match &listed.id {
            Some(id) => format!("platform={platform},id={id}"),
            None => format!("generic/platform={platform}"),
        };
        specifier.extend(variant(listed).map(|variant| format!(",variant={variant}")));
        let is_this_mac = platform == MAC && listed.id.is_some();
        Self {
            kind: if is_this_mac { DestinationKind::Mac } else { DestinationKind::Elsewhere },
            title: title(listed),
            specifier,
        }
    }
}
