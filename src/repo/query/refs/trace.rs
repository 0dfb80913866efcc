//! Follows a name from its declaration through exports, imports and re-exports.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Basis, Group, Spot};
use crate::js::{self, Source, Symbols, WHOLE};
use crate::repo::checkout::Repo;
use crate::repo::query::imports::Imports;
use crate::repo::query::tooling::code;

#[derive(Default)]
pub(super) struct Traced {
    pub groups: Vec<Group>,
    /// Properties of that name, whose owner only types could tell.
    pub by_name: BTreeMap<Spot, Basis>,
    /// The declarations and uses of variables, each of which a fresh index has too.
    pub certain: BTreeSet<Spot>,
    pub unread: BTreeSet<String>,
}

/// Where the symbol is within reach: in a binding or an export of a file, itself or as a member of that.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Binding(usize),
    /// With whether CommonJS exports it.
    Export(String, bool),
}

type State = (String, Hold, Option<String>);

struct Tracer<'t> {
    repo: &'t Repo,
    imports: &'t Imports,
    /// The last part of the symbol.
    word: &'t str,
    read: BTreeMap<String, Rc<Symbols>>,
    traced: Traced,
}

impl Tracer<'_> {
    fn symbols(&mut self, file: &str) -> Rc<Symbols> {
        let read = || {
            let parsed = code(self.repo, file)
                .map(|(text, dialect)| crate::scan::contained(|| js::symbols(&text, dialect, self.word)));
            self.traced.unread.extend(parsed.as_ref().is_some_and(Result::is_err).then(|| file.to_owned()));
            Rc::new(parsed.and_then(Result::ok).unwrap_or_default())
        };
        self.read.entry(file.to_owned()).or_insert_with(read).clone()
    }

    fn follow(&mut self, group: &mut Group, start: State) {
        let (mut seen, mut pending) = (BTreeSet::from([start.clone()]), vec![start]);
        while let Some((file, hold, member)) = pending.pop() {
            let next = match hold {
                Hold::Binding(binding) => self.in_binding(group, &file, binding, member),
                Hold::Export(name, is_common) => self.in_export(&file, &name, is_common, member.as_deref()),
            };
            pending.extend(next.into_iter().filter(|state| seen.insert(state.clone())));
        }
        group.definition.iter().for_each(|definition| group.uses.retain(|spot, _| spot != definition));
    }

    /// Notes the uses of a binding, and gives the exports that pass it on.
    fn in_binding(&mut self, group: &mut Group, file: &str, index: usize, member: Option<String>) -> Vec<State> {
        let symbols = self.symbols(file);
        let (binding, exports) =
            (&symbols.bindings[index], symbols.exports.iter().filter(|export| export.binding == Some(index)));
        let spot = |at: u32| Spot { file: file.to_owned(), position: symbols.position(at) };
        let places: Vec<u32> = match &member {
            Some(member) => binding
                .uses
                .iter()
                .filter_map(|used| used.member.as_ref())
                .filter(|(name, _)| name == member)
                .map(|(_, at)| *at)
                .collect(),
            None => {
                let own = binding.uses.iter().filter(|_| binding.at.is_some()).map(|used| used.at).chain(binding.at);
                self.traced.certain.extend(own.clone().map(spot));
                let renamed = exports
                    .clone()
                    .filter(|export| !export.is_common && export.name != "default" && export.name != WHOLE)
                    .map(|export| export.at);
                own.chain(binding.source.iter().filter_map(|source| source.name.as_ref()).map(|(_, at)| *at))
                    .chain(renamed)
                    .collect()
            }
        };
        group.uses.extend(places.into_iter().map(|at| (spot(at), Basis::Imports)));
        exports
            .map(|export| (file.to_owned(), Hold::Export(export.name.clone(), export.is_common), member.clone()))
            .collect()
    }

    /// The bindings and exports of other files that take an export.
    fn in_export(&mut self, file: &str, name: &str, is_common: bool, member: Option<&str>) -> Vec<State> {
        let mut next = Vec::new();
        for import in self.imports.of(self.repo, file) {
            let symbols = self.symbols(&import.from);
            for (index, source) in symbols
                .bindings
                .iter()
                .enumerate()
                .filter_map(|(index, binding)| Some((index, binding.source.as_ref()?)))
            {
                let taken = source.name.as_ref().map(|(name, _)| name.as_str());
                let is_module = taken.is_none() || taken == Some("default") && (is_common || name == WHOLE);
                let inner = match () {
                    () if source.specifier != import.specifier => continue,
                    () if taken == Some(name) || is_module && name == WHOLE => member,
                    () if name == WHOLE && taken == member => None,
                    () if is_module && member.is_none() => Some(name),
                    () => continue,
                };
                next.push((import.from.clone(), Hold::Binding(index), inner.map(str::to_owned)));
            }
            if name != "default" && name != WHOLE && symbols.stars.contains(&import.specifier) {
                next.push((import.from.clone(), Hold::Export(name.to_owned(), is_common), member.map(str::to_owned)));
            }
        }
        next
    }

    /// What a file defines under a name, or takes under it from outside the repository.
    fn start(
        &mut self,
        file: &str,
        name: &str,
        own_imports: &BTreeSet<(&str, &str)>,
        outside: &mut BTreeMap<String, Group>,
    ) {
        let symbols = self.symbols(file);
        let spot = |at: u32| Spot { file: file.to_owned(), position: symbols.position(at) };
        let exported = || symbols.exports.iter().filter(|export| export.name == name);
        let mut starts = Vec::new();
        for (index, binding) in symbols.bindings.iter().enumerate() {
            let state = |member: Option<&str>| (file.to_owned(), Hold::Binding(index), member.map(str::to_owned));
            match &binding.source {
                None if binding.is_top && binding.name == name
                    || exported().any(|export| export.binding == Some(index)) =>
                {
                    starts.push((binding.at, state(None)))
                }
                Some(Source { specifier, name: taken }) if !own_imports.contains(&(file, specifier.as_str())) => {
                    let taken = taken.as_ref().map(|(taken, _)| taken.as_str()).filter(|taken| *taken != "default");
                    let member = match taken {
                        _ if taken.unwrap_or(&binding.name) == name => None,
                        None => Some(name),
                        Some(_) => continue,
                    };
                    let package = specifier.trim_start_matches("node:").to_owned();
                    self.follow(
                        outside
                            .entry(package.clone())
                            .or_insert_with(|| Group { package: Some(package), ..Group::default() }),
                        state(member),
                    );
                }
                _ => {}
            }
        }
        let expressions = exported().filter(|export| export.binding.is_none());
        starts.extend(
            expressions.map(|export| {
                (Some(export.at), (file.to_owned(), Hold::Export(name.to_owned(), export.is_common), None))
            }),
        );
        for (at, state) in starts {
            let mut group = Group { definition: at.map(spot), ..Group::default() };
            self.follow(&mut group, state);
            self.traced.groups.push(group);
        }
    }
}

pub(super) fn trace(repo: &Repo, imports: &Imports, parts: &[&str]) -> Traced {
    let word = parts[parts.len() - 1];
    let mut tracer = Tracer { repo, imports, word, read: BTreeMap::new(), traced: Traced::default() };
    let mentions: Vec<_> =
        repo.sources().iter().filter(|file| code(repo, file).is_some_and(|(text, _)| text.contains(word))).collect();
    if let [name] = parts {
        let own = imports.to.iter().filter(|(to, _)| repo.is_source(to)).flat_map(|(_, imports)| imports);
        let (own, mut outside) =
            (own.map(|import| (import.from.as_str(), import.specifier.as_str())).collect(), BTreeMap::new());
        mentions.iter().for_each(|file| tracer.start(file, name, &own, &mut outside));
        tracer.traced.groups.extend(outside.into_values().filter(|group| !group.uses.is_empty()));
    }
    for file in mentions.into_iter().filter(|_| tracer.traced.groups.is_empty()).collect::<Vec<_>>() {
        let symbols = tracer.symbols(file);
        tracer.traced.by_name.extend(
            symbols
                .members
                .iter()
                .map(|&at| (Spot { file: file.clone(), position: symbols.position(at) }, Basis::Name)),
        );
    }
    tracer.traced
}
