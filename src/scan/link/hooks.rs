//! Lists the scripts that a package manager runs for a package: at install, and when it is asked for one script.

use crate::formats::manifest::Manifest;
use crate::formats::manifest::script::Manager;
use crate::scan::packages::{Origin, managers};
use crate::scan::resolve::Resolver;
use crate::support::path;

/// The command that builds a `binding.gyp` where no script does.
pub(super) const GYP_COMMAND: &str = "node-gyp rebuild";

/// Returns whether the install of the package in `folder` runs its script `name`.
pub(super) fn runs_at_install(resolver: &Resolver, folder: &str, origin: Origin, name: &str) -> bool {
    match name {
        "preinstall" | "install" | "postinstall" => true,
        "prepare" => origin != Origin::Tarball,
        // A package from git is installed in its clone, as a project is.
        "prepublish" | "preprepare" | "postprepare" => matches!(origin, Origin::Git | Origin::Workspace | Origin::Root),
        "predependencies" | "dependencies" | "postdependencies" | "pnpm:devPreinstall" => {
            matches!(origin, Origin::Git | Origin::Root)
        }
        "prepack" => origin == Origin::Git,
        "postpack" => origin == Origin::Git && managers(resolver, folder).contains(&Manager::Yarn),
        "publish" | "postpublish" => origin == Origin::Git && managers(resolver, folder).contains(&Manager::Pnpm),
        _ => false,
    }
}

/// Returns whether the install of the package in `folder` runs [`GYP_COMMAND`] without a script that says so.
pub(super) fn implies_gyp(resolver: &Resolver, folder: &str, manifest: &Manifest) -> bool {
    if manifest.script("install").is_some() || resolver.tree.file(&path::child(folder, "binding.gyp")).is_none() {
        return false;
    }
    let has_preinstall = manifest.script("preinstall").is_some();
    managers(resolver, folder).into_iter().any(|manager| match manager {
        Manager::Yarn => true,
        Manager::Npm => !has_preinstall && !manifest.declines_gyp,
        _ => !has_preinstall,
    })
}

/// Returns whether a manager runs `prex` and `postx` with the script `x` in `folder`. Yarn 2 and later do not.
pub(super) fn runs_pre_and_post(resolver: &Resolver, folder: &str, manager: Manager) -> bool {
    let has_berry_settings = |above| resolver.tree.file(&path::child(above, ".yarnrc.yml")).is_some();
    match manager {
        Manager::Runtime => false,
        Manager::Yarn => !path::ancestors(folder).filter(|above| !path::is_installed(above)).any(has_berry_settings),
        _ => true,
    }
}

/// Returns the line that a manager runs for a script that the manifest does not have, if it has a default for it.
pub(super) fn default_script(manager: Manager, name: &str) -> Option<&'static str> {
    match (manager, name) {
        (Manager::Npm | Manager::Pnpm | Manager::Yarn, "start") => Some("node server.js"),
        (Manager::Npm | Manager::Pnpm, "restart") => Some("npm stop; npm start"),
        _ => None,
    }
}
