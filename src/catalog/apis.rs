//! The APIs that value tracking follows, as a graph of members.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::LOADERS;
use crate::record::Reason;

pub static APIS: LazyLock<Apis> = LazyLock::new(|| Apis::new(super::load(include_str!("apis.toml"))));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ApiId(u16);

/// What calling an API does, or what value it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Require,
    /// A `require` that starts from some other file.
    RequireElsewhere,
    RequireResolve,
    ImportResolve,
    /// Loads its first argument as `import` does.
    Import,
    GetBuiltin,
    /// Gives a module object.
    NewModule,
    /// SystemJS's `System.register`.
    SystemRegister,
    /// Runs its first argument as code, and gives nothing that can be followed.
    Run,
    CreateRequire,
    /// AMD's `define`.
    Define,
    Dlopen,
    Worker,
    Fork,
    Eval,
    Function,
    Wasm,
    /// A native loader, by its place in [`LOADERS`].
    #[serde(skip)]
    Loader(usize),
    /// Gives the contents of the file or URL in its first argument.
    Read,
    /// Gives its first argument back, or something that acts like it.
    SameValue,
    /// Gives the text or bytes of its first argument back.
    SameText,
    PathJoin,
    PathResolve,
    PathDirname,
    Url,
    Bytes,
    Atob,
    PercentDecode,
    CharCodes,
    ByteCodes,
    Keys,
    Values,
    ReflectGet,
    ReflectApply,
    ReflectConstruct,
    GetCwd,
    GetWord,
    // The rest are values, not functions.
    Word,
    File,
    Folder,
    Separator,
}

/// Which members count besides the listed ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Open {
    #[default]
    No,
    Any,
    Variable,
}

/// What code must do with an API for it to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    #[default]
    Named,
    Passed,
    Called,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    modules: Vec<String>,
    globals: Vec<String>,
    reason: Option<Reason>,
    members: Vec<String>,
    takes: Vec<String>,
    takes_two: Vec<String>,
    arguments: usize,
    open: Open,
    quiet: Vec<String>,
    links: BTreeMap<String, String>,
    when: When,
    first: bool,
    role: Option<Role>,
}

#[derive(Default)]
pub struct Api {
    pub name: String,
    pub reason: Option<Reason>,
    pub role: Option<Role>,
    pub open: Open,
    pub when: When,
    /// How many leading arguments are commands, paths or URLs.
    pub arguments: usize,
    pub first: bool,
    /// Some of its members are other rows.
    pub has_links: bool,
    pub is_module: bool,
    /// It holds capabilities, as `fs` does, rather than being one, as `fs.open` is.
    pub is_group: bool,
    members: FxHashMap<String, ApiId>,
    quiet: Vec<String>,
}

impl Api {
    pub fn member(&self, name: &str) -> Option<ApiId> {
        self.members.get(name).copied().or_else(|| self.any_member())
    }

    pub fn any_member(&self) -> Option<ApiId> {
        self.members.get("*").copied()
    }

    pub fn is_quiet(&self, member: &str) -> bool {
        self.quiet.iter().any(|quiet| quiet == member)
    }
}

#[derive(Default)]
pub struct Apis {
    rows: Vec<Api>,
    names: FxHashMap<String, ApiId>,
    modules: FxHashMap<String, ApiId>,
    globals: FxHashMap<String, ApiId>,
}

impl Apis {
    fn new(rows: BTreeMap<String, Row>) -> Self {
        let mut apis = Self::default();
        for (name, row) in &rows {
            apis.add_row(name, row);
        }
        for (name, row) in &rows {
            let links: Vec<_> = row.links.iter().map(|(member, target)| (member.clone(), apis.names[target])).collect();
            apis.row(name).members.extend(links);
        }
        for (index, loader) in LOADERS.iter().enumerate() {
            apis.add_row(&loader.name, &Row { modules: loader.modules.clone(), ..Row::default() });
            for call in &loader.calls {
                let name = if call.is_empty() { loader.name.clone() } else { format!("{}.{call}", loader.name) };
                apis.row(&name).role = Some(Role::Loader(index));
            }
        }
        let globals = apis.globals.clone();
        apis.row("globalThis").members = globals;
        apis
    }

    fn add_row(&mut self, name: &str, row: &Row) {
        let api = self.row(name);
        api.reason = row.reason.or(api.reason);
        api.arguments = api.arguments.max(row.arguments);
        (api.role, api.open, api.when, api.quiet) = (row.role, row.open, row.when, row.quiet.clone());
        (api.first, api.has_links) = (row.first, !row.links.is_empty() || name == "globalThis");
        api.is_module = !row.modules.is_empty();
        api.is_group = row.reason.is_some() && (api.is_module || row.open != Open::No);
        for (arguments, members) in [&row.members, &row.takes, &row.takes_two].into_iter().enumerate() {
            for member in members {
                let api = self.row(&format!("{name}.{member}"));
                assert!(api.reason.is_none(), "{} is listed twice", api.name);
                (api.reason, api.arguments) = (row.reason, arguments);
            }
        }
        let id = self.names[name];
        for (names, table) in [(&row.modules, &mut self.modules), (&row.globals, &mut self.globals)] {
            for name in names {
                assert!(table.insert(name.clone(), id).is_none(), "{name} is in two rows");
            }
        }
    }

    /// The row of that name, made and joined to its parent if it is new.
    fn row(&mut self, name: &str) -> &mut Api {
        let next = ApiId(self.rows.len() as u16);
        let id = *self.names.entry(name.to_owned()).or_insert(next);
        if id == next {
            self.rows.push(Api { name: name.to_owned(), ..Api::default() });
            if let Some((parent, member)) = name.rsplit_once('.') {
                self.row(parent).members.insert(member.to_owned(), id);
            }
        }
        &mut self.rows[usize::from(id.0)]
    }

    pub fn module(&self, specifier: &str) -> Option<ApiId> {
        self.modules.get(specifier.strip_prefix("node:").unwrap_or(specifier)).copied()
    }

    pub fn global(&self, name: &str) -> Option<ApiId> {
        self.globals.get(name).copied()
    }

    /// # Panics
    /// If there is no such row.
    pub fn named(&self, name: &str) -> ApiId {
        self.names[name]
    }

    #[cfg(test)]
    pub fn rows(&self) -> impl Iterator<Item = &Api> {
        self.rows.iter()
    }
}

impl Index<ApiId> for Apis {
    type Output = Api;

    fn index(&self, id: ApiId) -> &Api {
        &self.rows[usize::from(id.0)]
    }
}
