//! The APIs that value tracking follows.
//!
//! The rows of `apis.toml` and `loaders.toml` are built into a graph in which each API points to its members. Code
//! enters the graph through a module or a global, and each property access moves along one edge.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::LOADERS;
use crate::record::Reason;

pub static APIS: LazyLock<Apis> = LazyLock::new(|| Apis::new(super::load(include_str!("apis.toml"))));

/// The index of an [`Api`] in [`APIS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ApiId(u16);

/// What calling an API does, or what value it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Require,
    /// A `require` that resolves from some other file.
    RequireElsewhere,
    RequireResolve,
    ImportResolve,
    /// Loads its first argument as `import` does.
    Import,
    GetBuiltin,
    /// Returns a module object.
    NewModule,
    /// SystemJS's `System.register`.
    SystemRegister,
    /// Runs its first argument as code, and returns nothing that can be followed.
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
    /// Loads a native addon. The number is the loader's index in [`LOADERS`].
    #[serde(skip)]
    Loader(usize),
    /// Returns the contents of the file or URL in its first argument.
    Read,
    /// Returns its first argument, or something that acts like it.
    SameValue,
    /// Returns an object that has the members of its first argument, as `Object.create` does.
    SameMembers,
    /// Copies its other arguments into the first and returns that, as `Object.assign` does.
    Merge,
    /// Looks at its first argument or changes it, and keeps no reference to it, as `Object.hasOwn` does.
    Inspect,
    DefineProperty,
    GetDescriptor,
    /// Returns the text or bytes of its first argument.
    SameText,
    PathJoin,
    PathResolve,
    PathDirname,
    Url,
    /// Builds a buffer, as `Buffer` and `Uint8Array` do.
    Bytes,
    Atob,
    PercentDecode,
    /// Builds a string from its arguments, as `String.fromCharCode` does.
    CharCodes,
    /// Builds a buffer from its arguments, as `Uint8Array.of` does.
    ByteCodes,
    Keys,
    Values,
    ReflectGet,
    ReflectApply,
    ReflectConstruct,
    GetCwd,
    GetHome,
    /// Returns a word that depends on the system, as `os.platform()` does.
    GetWord,
    // The remaining roles are values, not functions.
    /// A word that depends on the system, such as `process.platform`.
    Word,
    /// The path or URL of the current file.
    File,
    /// The folder of the current file.
    Folder,
    /// The user's home folder.
    Home,
    /// The path separator.
    Separator,
}

/// Which members of an API give an edge besides the listed ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Open {
    /// No other member does.
    #[default]
    No,
    /// Every member does, except those listed as `quiet`.
    Any,
    /// Every member is the name of a variable, as in `process.env`.
    Variable,
}

/// What code must do with an API to get an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Any mention is enough.
    #[default]
    Named,
    /// The API must be called, passed on or assigned, or a member of it must be used. A mere test is not enough.
    Used,
    /// The API must be called, or passed on as a value.
    Passed,
    /// The API must be called, extended, or handed on by itself. Inside an object or an array it mostly stands for a type,
    /// as in `{type: Function}`.
    Called,
}

/// A row of `apis.toml`, which explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    modules: Vec<String>,
    globals: Vec<String>,
    reason: Option<Reason>,
    members: Vec<String>,
    takes: Vec<String>,
    takes_two: Vec<String>,
    classes: Vec<String>,
    gives: BTreeMap<Reason, Vec<String>>,
    arguments: Vec<u32>,
    options: Vec<String>,
    unless: Option<String>,
    open: Open,
    quiet: Vec<String>,
    links: BTreeMap<String, String>,
    returns: Option<String>,
    hook: Option<String>,
    powerful: bool,
    shown: Option<String>,
    when: Option<When>,
    first: bool,
    role: Option<Role>,
    target: u32,
}

/// A module, global or member that value tracking knows.
#[derive(Default)]
pub struct Api {
    /// The dotted name, such as `fs.promises.open`.
    pub name: String,
    pub reason: Option<Reason>,
    pub role: Option<Role>,
    pub open: Open,
    pub when: When,
    /// The positions of the arguments that are commands, paths, hosts or URLs.
    pub arguments: Vec<u32>,
    /// The properties that hold those values where such an argument is an object or an array.
    pub options: Vec<String>,
    /// A first argument with which a call shows no capability.
    pub unless: Option<String>,
    /// For a role that loads a file: the position of the argument that names it.
    pub target: u32,
    /// What a call returns.
    pub returns: Option<ApiId>,
    /// What a function gets as its first parameter if it is stored in a member of this API.
    pub hook: Option<ApiId>,
    /// Whether code can get any module from it.
    pub is_powerful: bool,
    /// Whether it passes other APIs on, so that it must be followed before them.
    pub first: bool,
    /// Whether some of its members lead to other rows.
    pub has_links: bool,
    /// Whether code can import it.
    pub is_module: bool,
    /// Whether it contains capabilities, as `fs` does, rather than being one, as `fs.open` is.
    pub is_group: bool,
    members: FxHashMap<String, ApiId>,
    quiet: Vec<String>,
}

impl Api {
    /// Returns the API that the property `name` leads to, if the catalog knows one.
    pub fn member(&self, name: &str) -> Option<ApiId> {
        self.members.get(name).copied().or_else(|| self.any_member())
    }

    /// Returns the API that every unlisted property leads to, if the row has a `*` link.
    pub fn any_member(&self) -> Option<ApiId> {
        self.members.get("*").copied()
    }

    /// Returns the names of the members that the catalog knows.
    pub fn member_names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// Returns whether the member is listed as giving no edge.
    pub fn is_quiet(&self, member: &str) -> bool {
        self.quiet.iter().any(|quiet| quiet == member)
    }
}

/// The graph of all APIs, with lookups by dotted name, module specifier and global name.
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
            let [returns, hook] = [&row.returns, &row.hook].map(|target| Some(apis.names[target.as_ref()?]));
            let api = apis.row(name);
            api.members.extend(links);
            (api.returns, api.hook) = (returns, hook);
            if let Some(shown) = &row.shown {
                api.name = shown.clone();
            }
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

    /// Adds a row and the members that it lists. Links are added later, when all rows exist.
    fn add_row(&mut self, name: &str, row: &Row) {
        let api = self.row(name);
        api.reason = row.reason.or(api.reason);
        api.arguments.extend(&row.arguments);
        api.options.extend_from_slice(&row.options);
        api.unless = row.unless.clone();
        api.target = row.target;
        api.is_powerful = row.powerful;
        api.role = row.role;
        api.open = row.open;
        api.when = row.when.unwrap_or(api.when);
        api.quiet = row.quiet.clone();
        api.first = row.first;
        api.has_links = !row.links.is_empty() || name == "globalThis";
        api.is_module = !row.modules.is_empty();
        api.is_group = row.reason.is_some() && (api.is_module || row.open != Open::No);
        for (members, arguments) in [(&row.members, 0), (&row.takes, 1), (&row.takes_two, 2)] {
            for member in members {
                self.add_member(&format!("{name}.{member}"), row.reason, arguments, row);
            }
        }
        for class in &row.classes {
            let api = self.row(&format!("{name}.{class}"));
            (api.reason, api.when) = (row.reason, When::Used);
        }
        for (&reason, members) in &row.gives {
            for member in members {
                self.add_member(&format!("{name}.{member}"), Some(reason), 1, row).when = When::Passed;
            }
        }
        let id = self.names[name];
        for (names, table) in [(&row.modules, &mut self.modules), (&row.globals, &mut self.globals)] {
            for name in names {
                assert!(table.insert(name.clone(), id).is_none(), "{name} is in two rows");
            }
        }
    }

    /// Adds a member that `row` lists, of which the first `arguments` arguments are listed.
    fn add_member(&mut self, name: &str, reason: Option<Reason>, arguments: u32, row: &Row) -> &mut Api {
        let api = self.row(name);
        assert!(api.reason.is_none(), "{name} is listed twice");
        api.reason = reason;
        api.arguments = (0..arguments).collect();
        api.options = row.options.clone();
        api
    }

    /// Returns the API with this name. A new one is created and registered as a member of its parent.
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

    /// Returns the API that importing `specifier` gives.
    pub fn module(&self, specifier: &str) -> Option<ApiId> {
        self.modules.get(specifier).or_else(|| self.modules.get(specifier.strip_prefix("node:")?)).copied()
    }

    /// Returns the API that the global variable `name` holds.
    pub fn global(&self, name: &str) -> Option<ApiId> {
        self.globals.get(name).copied()
    }

    /// Returns the API with this dotted name.
    ///
    /// # Panics
    /// Panics if the catalog has no such row.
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
