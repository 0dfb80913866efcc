//! Chooses which of the host's environment variables and files a jailed program gets.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::limits;
use crate::support::{store, text};

/// The names and values of environment variables.
pub(super) type Variables = Vec<(String, OsString)>;

const PROXIES: [&str; 6] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"];
const CERTIFICATES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// Returns those of the named variables that the host has set. `MODEL_KEY` is never among them.
pub(super) fn host_variables(names: &[impl AsRef<str>]) -> Variables {
    let is_allowed = |name: &&str| !name.is_empty() && !name.contains(['=', '\0']) && *name != "MODEL_KEY";
    let names = names.iter().map(AsRef::as_ref).filter(is_allowed);
    names.filter_map(|name| Some((name.to_owned(), env::var_os(name)?))).collect()
}

/// Returns the name and the real path of the user's own `.npmrc` and `.yarnrc.yml`, where they exist.
pub(super) fn user_settings(untrusted: &Path) -> Vec<(&'static str, PathBuf)> {
    let yarnrc = env::var_os("HOME").and_then(|home| Path::new(&home).join(".yarnrc.yml").canonicalize().ok());
    let files = [(".npmrc", user_npmrc()), (".yarnrc.yml", yarnrc)].into_iter();
    files.filter_map(|(name, file)| Some((name, file?))).filter(|(_, file)| !file.starts_with(untrusted)).collect()
}

/// Returns the variables and the files that a package manager needs to reach the user's registry.
/// These are the user's own settings, all that they refer to, and the proxies and certificates of the host.
pub(super) fn registry_access(untrusted: &Path) -> (Variables, Vec<PathBuf>) {
    let own_files = user_settings(untrusted);
    let contents = own_files.iter().filter_map(|(_, file)| store::read(file, limits::MANIFEST_BYTES).ok());
    let settings: String = contents.map(|bytes| text::decode(&bytes).into_owned() + "\n").collect();

    let mut names = [&PROXIES[..], &CERTIFICATES].concat();
    // Under `npm run` or `npx`, these variables may hold the repository's settings rather than the user's.
    if env::var_os("npm_execpath").is_none() {
        names.extend(["npm_config_registry", "NPM_CONFIG_REGISTRY"]);
    }
    names.extend(settings.split("${").skip(1).filter_map(|rest| rest.split(['}', '?', ':', '-']).next()));
    let mut variables = host_variables(&names);

    let pairs = settings.lines().filter_map(|line| line.split_once('='));
    let mut files: Vec<PathBuf> =
        pairs.filter(|(key, _)| key.trim().ends_with("file")).map(|(_, file)| file.trim().into()).collect();
    files.extend(host_variables(&CERTIFICATES).into_iter().map(|(_, file)| file.into()));
    // The sandbox shows all of `/etc` anyway.
    files.retain(|file| file.is_absolute() && !file.starts_with("/etc"));
    for (name, file) in own_files {
        if name == ".npmrc" {
            variables.push(("npm_config_userconfig".to_owned(), file.clone().into()));
        }
        files.push(file);
    }
    // Yarn has its own names for the proxies.
    for (own, usual) in
        [("YARN_HTTPS_PROXY", ["HTTPS_PROXY", "https_proxy"]), ("YARN_HTTP_PROXY", ["HTTP_PROXY", "http_proxy"])]
    {
        variables.extend(host_variables(&usual).into_iter().take(1).map(|(_, proxy)| (own.to_owned(), proxy)));
    }
    (variables, files)
}

/// Returns the real path of the user's `.npmrc`, or `None` if there is none.
fn user_npmrc() -> Option<PathBuf> {
    let file = match env::var_os("npm_config_userconfig").or_else(|| env::var_os("NPM_CONFIG_USERCONFIG")) {
        Some(named) => PathBuf::from(named),
        None => Path::new(&env::var_os("HOME")?).join(".npmrc"),
    };
    file.canonicalize().ok()
}
