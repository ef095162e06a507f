//! What a list of `xcodebuild` arguments asks for.

use crate::model::operation::Operation;
use crate::model::test_name::TestName;

const BUILD_ACTIONS: [&str; 6] =
    ["build", "build-for-testing", "analyze", "archive", "docbuild", "install"];
const TEST_ACTIONS: [&str; 2] = ["test", "test-without-building"];
const OTHER_ACTIONS: [&str; 3] = ["clean", "installsrc", "installhdrs"];

/// Options that only ask a question or write a new file. A last `*` matches any ending.
const QUERIES: &str = "-usage -help -h -version -list -showsdks -showdestinations -showTestPlans \
    -showBuildSettings* -showComponent -find* -checkFirstLaunchStatus -exportArchive \
    -exportNotarizedApp -exportLocalizations -resolvePackageDependencies -create-xcframework \
    -enumerate-tests -dry-run -n";

/// Options that change the Mac or overwrite the project's files instead of building.
const MAINTENANCE: &str = "-license -runFirstLaunch -download* -import* -delete* \
    -prepareDeviceSupport -convert-project";

/// Actions and options with which a build also changes something outside its products.
const INSTALLING: &str = "install installsrc installhdrs -allowProvisioningDeviceRegistration";

/// Options that take a value, besides those whose names end in `Path`.
const VALUED: &str = "-project -workspace -scheme -target -configuration -xcconfig -arch -sdk \
    -toolchain -destination -destination-timeout -jobs -maximum-* -parallel-testing-* \
    -enableAddressSanitizer -enableThreadSanitizer -enableUndefinedBehaviorSanitizer \
    -enableCodeCoverage -enablePerformanceTestsDiagnostics -resultBundleVersion -exportOptionsPlist \
    -exportLanguage -defaultLanguage -xctestrun -testPlan -only-testing -skip-testing -test-* \
    -default-test-execution-time-allowance -only-test-configuration -skip-test-configuration \
    -collect-test-diagnostics -testLanguage -testRegion -packageAuthorizationProvider \
    -defaultPackageRegistryURL -packageDependencySCMToRegistryTransformation \
    -packageFingerprintPolicy -packageSigningEntityPolicy -authenticationKey* -scmProvider";

/// Options of a build that take no value.
const SWITCHES: &str = "-verbose -quiet -json -alltargets -parallelizeTargets -skipPackage* \
    -hideShellScriptEnvironment -skipUnavailableActions -retry-tests-on-failure \
    -run-tests-until-failure -disableAutomaticPackageResolution -disablePackageRepositoryCache \
    -onlyUsePackageVersionsFromResolvedFile -skipMacroValidation -allowProvisioning* \
    -showBuildTimingSummary";

/// An option with its value, a build setting or an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument<'a> {
    /// `-flag` of `-flag v`, `--flag v`, `-flag:v` and `-flag=v`, or `KEY` of `KEY=v`.
    pub name: &'a str,
    pub value: Option<&'a str>,
    pub words: &'a [String],
    /// Whether it is one of xcodebuild's options spelled `-flag=v`, which xcodebuild ignores.
    pub is_ignored: bool,
}

impl<'a> Argument<'a> {
    /// The argument with which `args` start.
    pub fn first(args: &'a [String]) -> Option<Self> {
        let (word, next) = (args.first()?.as_str(), args.get(1).map(String::as_str));
        let alone = Self { name: word, value: None, words: args.get(..1)?, is_ignored: false };
        if !word.starts_with('-') {
            return Some(Self { name: setting(word).unwrap_or(word), ..alone });
        }
        // `xcodebuild` takes an option with two dashes too.
        let option = word.strip_prefix('-').filter(|rest| rest.starts_with('-')).unwrap_or(word);
        if let Some((name, value)) = option.split_once([':', '=']) {
            let is_own = takes_value(name)
                || [SWITCHES, QUERIES, MAINTENANCE].iter().any(|list| is_in(list, name));
            let is_ignored = is_own && option.as_bytes().get(name.len()) == Some(&b'=');
            return Some(Self { name, value: Some(value), is_ignored, ..alone });
        }
        // An option that we do not know takes the next word if that can be nothing else.
        let is_bare =
            |next: &str| !next.starts_with('-') && setting(next).is_none() && !is_action(next);
        let value =
            next.filter(|next| takes_value(option) || !is_in(SWITCHES, option) && is_bare(next));
        let words = args.get(..=usize::from(value.is_some()))?;
        Some(Self { name: option, value, words, ..alone })
    }

    /// Its words, with an ignored `-flag=v` split into the two that xcodebuild understands.
    pub fn respelled(&self) -> Vec<String> {
        let joined = self.words.first().filter(|_| self.is_ignored && takes_value(self.name));
        match joined.and_then(|word| word.split_once('=')) {
            Some((option, value)) => vec![option.to_owned(), value.to_owned()],
            None => self.words.to_vec(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct XcodebuildInvocation {
    /// The value of `-project` or `-workspace`.
    pub container: Option<String>,
    pub scheme: Option<String>,
    pub plan: Option<String>,
    pub configuration: Option<String>,
    pub destinations: Vec<String>,
    pub sdk: Option<String>,
    pub arch: Option<String>,
    pub derived_data: Option<String>,
    pub bundle: Option<String>,
    pub coverage: Option<String>,
    /// The value of `-collect-test-diagnostics`.
    pub test_diagnostics: Option<String>,
    pub actions: Vec<String>,
    /// Whether it asks for more output than usual.
    pub is_verbose: bool,
    /// The option, such as `-list`, that keeps it from building.
    pub query: Option<String>,
    /// The option or action that destroys work, or changes the Mac or the developer account.
    pub destructive: Option<String>,
    /// A last option that lacks its value.
    pub unfinished: Option<String>,
    /// The words such as `-configuration=Release`, which have no effect.
    pub ignored: Vec<String>,
    /// Whether any option filters the tests.
    pub is_filtered: bool,
    names_targets: bool,
    only_testing: Vec<String>,
}

impl XcodebuildInvocation {
    /// `args` are the words after the program's name.
    pub fn parse(mut args: &[String]) -> Self {
        let mut found = Self::default();
        while let Some(argument) = Argument::first(args) {
            args = args.get(argument.words.len()..).unwrap_or_default();
            found.add(argument);
        }
        found
    }

    fn add(&mut self, Argument { name, value, words, is_ignored }: Argument) {
        let is_setting = words.first().is_some_and(|word| setting(word).is_some());
        let only_checks = name == "-license" && value == Some("check");
        if (is_in(MAINTENANCE, name) || is_in(INSTALLING, name)) && !is_setting && !only_checks {
            self.destructive.get_or_insert_with(|| name.to_owned());
        }
        if is_ignored {
            return self.ignored.extend_from_slice(words);
        }
        if value.is_none() && takes_value(name) {
            self.unfinished = Some(name.to_owned());
        }
        self.is_filtered |= ["-only-test", "-skip-test"].iter().any(|lead| name.starts_with(lead));
        let value = value.map(str::to_owned);
        match name {
            "-project" | "-workspace" => self.container = value,
            "-scheme" => self.scheme = value,
            "-testPlan" => self.plan = value,
            "-configuration" => self.configuration = value,
            "-destination" => self.destinations.extend(value),
            "-sdk" => self.sdk = value,
            "-arch" => self.arch = value,
            "-derivedDataPath" => self.derived_data = value,
            "-resultBundlePath" => self.bundle = value,
            "-enableCodeCoverage" => self.coverage = value,
            "-collect-test-diagnostics" => self.test_diagnostics = value,
            "-target" | "-alltargets" => self.names_targets = true,
            "-only-testing" => self.only_testing.extend(value),
            "-verbose" | "-showBuildTimingSummary" => self.is_verbose = true,
            _ if is_in(QUERIES, name) || is_in(MAINTENANCE, name) => {
                self.query = Some(name.to_owned());
            }
            _ if is_action(name) && !is_setting => self.actions.push(name.to_owned()),
            _ => {}
        }
    }

    /// [`Operation::Exec`] when it neither builds nor tests.
    pub fn operation(&self) -> Operation {
        if self.query.is_some() {
            Operation::Exec
        } else if self.has_action(&TEST_ACTIONS) {
            Operation::Test
        } else if self.actions.is_empty() || self.has_action(&BUILD_ACTIONS) {
            Operation::Build
        } else {
            Operation::Exec
        }
    }

    /// Whether `-resultBundlePath` can be added. `xcodebuild` refuses a second one, and its use with
    /// `-target` is undocumented.
    pub fn can_add_bundle(&self) -> bool {
        self.operation() != Operation::Exec
            && self.bundle.is_none()
            && self.unfinished.is_none()
            && !self.names_targets
    }

    /// The tests of `-only-testing`. A value `@FILE` lists them in a file, whose text `read` gives.
    pub fn requested_tests(&self, read: impl Fn(&str) -> Option<String>) -> Vec<TestName> {
        let lists = self.only_testing.iter().map(|value| match value.strip_prefix('@') {
            Some(file) => read(file).unwrap_or_default(),
            None => value.clone(),
        });
        // Some releases strip one `()` from a Swift Testing name, so people write two.
        let list = lists.collect::<Vec<_>>().join("\n").replace(")()", ")");
        list.lines().filter_map(|test| test.parse().ok()).collect()
    }

    pub fn has_action(&self, actions: &[&str]) -> bool {
        self.actions.iter().any(|action| actions.contains(&action.as_str()))
    }
}

/// `xcodebuild` has long options with one dash and `SETTING=value`. SwiftPM has neither, except for `-X`
/// options.
pub fn are_for_xcodebuild(args: &[String]) -> bool {
    args.first().is_some_and(|first| match first.strip_prefix('-') {
        Some(name) => name.len() > 2 && !name.starts_with(['-', 'X']),
        None => first.contains('='),
    })
}

fn is_action(word: &str) -> bool {
    BUILD_ACTIONS.contains(&word) || TEST_ACTIONS.contains(&word) || OTHER_ACTIONS.contains(&word)
}

fn takes_value(option: &str) -> bool {
    // A user default such as `-IDECustomDerivedDataPath=…` starts with a capital.
    let is_lower_case = option.chars().nth(1).is_some_and(char::is_lowercase);
    is_in(VALUED, option) || option.starts_with('-') && is_lower_case && option.ends_with("Path")
}

/// The name in `KEY=v`. A condition such as `[sdk=iphoneos*]` is part of it.
fn setting(word: &str) -> Option<&str> {
    let end = word.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    match word.get(end..)?.chars().next()? {
        '=' => word.get(..end),
        '[' => word.get(..=word.find("]=")?),
        _ => None,
    }
}

fn is_in(options: &str, word: &str) -> bool {
    options.split(' ').any(|option| match option.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => word == option,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> XcodebuildInvocation {
        XcodebuildInvocation::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn the_operation_and_whether_a_bundle_can_be_added() {
        for (line, operation, can_add_bundle) in [
            ("", Operation::Build, true),
            ("-scheme test", Operation::Build, true),
            ("-target test", Operation::Build, false),
            ("-scheme A -derivedDataPath test archive", Operation::Build, true),
            ("-scheme A -showBuildTimingSummary", Operation::Build, true),
            ("clean test -scheme A", Operation::Test, true),
            ("test -scheme A -resultBundlePath r.xcresult", Operation::Test, false),
            ("test -scheme A -testPlan", Operation::Test, false),
            ("test-without-building -xctestrun a.xctestrun", Operation::Test, true),
            ("-scheme A clean", Operation::Exec, false),
            ("-scheme A build -showBuildSettings", Operation::Exec, false),
            ("-scheme A test -enumerate-tests", Operation::Exec, false),
            ("-exportArchive -archivePath a", Operation::Exec, false),
            ("-convert-project xcproj", Operation::Exec, false),
            ("--version", Operation::Exec, false),
        ] {
            let found = parse(line);
            assert_eq!(
                (found.operation(), found.can_add_bundle()),
                (operation, can_add_bundle),
                "{line}"
            );
        }
    }

    #[test]
    fn only_xcodebuilds_own_options_are_ignored_with_an_equals_sign() {
        let found = parse(
            "-configuration=Release -quiet=YES -only-testing=A -IDEFoo=YES -IDEFooPath=/a A=1 \
             -only-testing:B/b(x=1) -destination platform=macOS",
        );
        assert_eq!(found.ignored, ["-configuration=Release", "-quiet=YES", "-only-testing=A"]);
        assert_eq!((found.configuration, found.only_testing.len()), (None, 1));
    }

    #[test]
    fn requested_tests_in_every_spelling() {
        let read = |file: &str| (file == "list").then(|| "D/S\r\n\r\nE\r\n".to_owned());
        let found = parse(
            "test -only-testing:A/S/a -only-testing B '-only-testing:C/c()()' -only-testing @list -skip-testing X",
        );
        let tests: Vec<String> =
            found.requested_tests(read).iter().map(TestName::to_string).collect();
        assert_eq!(tests, ["A/S/a", "B", "C/c()", "D/S", "E"]);
    }
}
