//! Says how each file of a package comes to run: as the package loads, through one of its commands, at install, or not at all.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::record::{EdgeType, Reason, Record, Resolution, Step};
use crate::support::path;
use crate::views::evidence::recovered_from;
use crate::views::{Inventory, Origin};

/// The scripts of a project that start its deployment. Its other scripts are for its maintainers.
const START_SCRIPTS: [&str; 3] = ["scripts.prestart", "scripts.start", "scripts.poststart"];

#[derive(Default)]
pub(super) struct Usage<'r> {
    /// The files that a manifest offers or another package imports, with all that they load or name in their own package.
    loaded: FxHashSet<&'r str>,
    /// The same for the commands in `bin`, and for install scripts.
    commands: FxHashSet<&'r str>,
    installing: FxHashSet<&'r str>,
    /// The packages that name none of their files, so that any of them may be meant.
    unnamed: FxHashSet<usize>,
}

/// How the code of one record comes to run. If no field is set, nothing loads or names it.
#[derive(Clone, Copy, Default)]
pub(super) struct Runs {
    pub when_loaded: bool,
    pub as_command: bool,
    pub at_install: bool,
}

impl Runs {
    pub const ALWAYS: Self = Self { when_loaded: true, as_command: false, at_install: false };

    pub fn at_all(self) -> bool {
        self.when_loaded || self.as_command || self.at_install
    }
}

/// Returns the files that can be reached from some by the links that `follows` chooses.
fn closure<'r>(
    mut pending: Vec<&'r str>,
    links: &FxHashMap<&'r str, Vec<&'r str>>,
    follows: impl Fn(&str, &str) -> bool,
) -> FxHashSet<&'r str> {
    let mut reached = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if reached.insert(file) {
            pending.extend(links.get(file).into_iter().flatten().filter(|target| follows(file, target)));
        }
    }
    reached
}

impl<'r> Usage<'r> {
    pub fn new(inventory: &'r Inventory) -> Self {
        let (mut offered, mut commands, mut installing) = (Vec::new(), Vec::new(), Vec::new());
        let mut links = FxHashMap::<&str, Vec<&str>>::default();
        for record in inventory.records.iter().filter(|record| recovered_from(record).is_none()) {
            match record {
                Record::Entrypoint(entrypoint) => match entrypoint.basis.reason {
                    Reason::PackageInstallScript => installing.push(&*entrypoint.path),
                    Reason::PackageMain | Reason::PackageExports | Reason::BundleEntrypoint => {
                        offered.push(&*entrypoint.path)
                    }
                    Reason::PackageBin | Reason::ContainerCommand => commands.push(&*entrypoint.path),
                    Reason::PackageScript if is_from_start_script(record) => commands.push(&*entrypoint.path),
                    _ => {}
                },
                Record::Edge(edge)
                    if edge.edge_type != EdgeType::Dependency && edge.basis.reason != Reason::ImportType =>
                {
                    let targets = edge.argument_sites.iter().filter_map(|site| site.file.as_deref());
                    let loaded = Some(edge.to.as_str()).filter(|_| edge.resolution == Some(Resolution::File));
                    // The code of `node -e` in a script has entrypoints for what it loads.
                    if edge.basis.resolver_trace.value(Step::Manifest).is_none() {
                        links.entry(&edge.from).or_default().extend(targets.chain(loaded));
                    }
                }
                _ => {}
            }
        }
        // What a dependency offers is written from its folder, and needs a whole path only if some record is about it.
        let subjects: FxHashSet<&str> = inventory.records.iter().map(Record::subject).collect();
        let mut named: FxHashSet<_> =
            offered.iter().chain(&commands).filter_map(|file| inventory.owner_of_file(file)).collect();
        for (index, package) in inventory.packages.iter().enumerate().filter(|(_, package)| package.host.is_none()) {
            let offers = package.records.first().map_or(&[][..], |&record| &inventory.extras()[record].offers);
            offered.extend(offers.iter().filter_map(|file| subjects.get(path::child(&package.id.path, file).as_str())));
            if !offers.is_empty() {
                named.insert(index);
            } else if package.id.origin == Origin::Installed {
                // A package with only a command can still be imported by any of its files.
                named.remove(&index);
            }
        }
        let unnamed: FxHashSet<_> = (0..inventory.packages.len()).filter(|index| !named.contains(index)).collect();
        let is_unnamed = |file: &&str| {
            inventory.owner_of_file(file).is_none_or(|owner| unnamed.contains(&owner)) && !is_test(inventory, file)
        };
        let is_same_package = |from: &str, to: &str| inventory.owner_of_file(from) == inventory.owner_of_file(to);
        let commands = closure(commands, &links, is_same_package);
        let installing = closure(installing, &links, is_same_package);
        offered.extend(
            links
                .keys()
                .copied()
                .filter(is_unnamed)
                .filter(|file| !commands.contains(file) && !installing.contains(file)),
        );
        for &file in commands.iter().chain(&installing) {
            offered.extend(links.get(file).into_iter().flatten().filter(|target| !is_same_package(file, target)));
        }
        Self { loaded: closure(offered, &links, |_, _| true), commands, installing, unnamed }
    }

    /// Says how the code that a record is about comes to run.
    pub fn of(&self, inventory: &Inventory, record: &Record) -> Runs {
        let file = record.subject();
        if matches!(record, Record::Edge(_)) && record.basis().resolver_trace.value(Step::Manifest).is_some() {
            // It is the code of `node -e`. Only the install scripts of a dependency are read at all.
            let is_own = inventory
                .owner_of_file(file)
                .is_some_and(|owner| inventory.packages[owner].id.origin == Origin::Project);
            let mut scripts = record.basis().resolver_trace.values(Step::Property);
            let at_install =
                !is_own || scripts.any(|script| script.ends_with("install") || script.ends_with("prepare"));
            return Runs { when_loaded: false, as_command: is_from_start_script(record), at_install };
        }
        let (as_command, at_install) =
            (self.commands.contains(file) || file.ends_with("/[command]"), self.installing.contains(file));
        let is_unnamed = || {
            inventory.owner_of_file(file).is_none_or(|owner| self.unnamed.contains(&owner)) && !is_test(inventory, file)
        };
        Runs {
            when_loaded: self.loaded.contains(file) || !as_command && !at_install && is_unnamed(),
            as_command,
            at_install,
        }
    }
}

fn is_from_start_script(record: &Record) -> bool {
    record.basis().resolver_trace.values(Step::Property).any(|property| START_SCRIPTS.contains(&property))
}

fn is_test(inventory: &Inventory, file: &str) -> bool {
    let folder = inventory.holder(file).map_or("/", |holder| &inventory.packages[holder].id.path);
    path::below(folder, file).is_some_and(path::is_named_as_test)
}
