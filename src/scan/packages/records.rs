//! A package as records: its component and its dependency edges.

use super::{Kind, Need, Package, Packages};
use crate::formats::manifest::{DependencyKind, naming};
use crate::record::{self, Basis, Component, Confidence, Edge, Format, Reason, Record, Step, Target, Trace};
use crate::support::path::{self, Rooted};

impl Package<'_> {
    /// The file that tells of it: its manifest, or its lockfile.
    pub fn file(&self) -> String {
        match (self.kind, &self.lockfile) {
            (Kind::Locked, Some(lockfile)) => lockfile.clone(),
            _ => path::child(&self.path, "package.json"),
        }
    }

    fn component(&self) -> Record {
        let (reason, trace) = match self.kind {
            Kind::Locked => (Reason::PackageLockfile, Trace::new(Step::Lockfile, &self.file())),
            _ => (
                Reason::PackageManifest,
                Trace::new(Step::Manifest, &self.file()).with_some(Step::Lockfile, self.lockfile.as_deref()),
            ),
        };
        let format = self
            .manifest
            .map_or(Format::Unknown, |manifest| if manifest.is_module { Format::Esm } else { Format::Cjs });
        let qualifier = self.source.as_deref().map(|source| {
            let repository = ["git", "bitbucket:", "ssh:"].iter().any(|start| source.starts_with(start))
                || source.contains("#commit=");
            (if repository { "vcs_url" } else { "download_url" }, source)
        });
        Record::Component(Component::Pkg(record::Package {
            name: self.name.clone(),
            version: self.version.clone(),
            purl: self.name.as_deref().map(|name| naming::purl(name, self.version.as_deref(), qualifier)),
            license: self.license.as_deref().map(|license| crate::support::redact::url(license).into_owned()),
            integrity: self.integrity.as_deref().map(|integrity| crate::support::redact::url(integrity).into_owned()),
            ..record::Package::new(
                Rooted::new(&self.path),
                format,
                self.owner.clone(),
                Basis::new(reason, Confidence::CERTAIN, trace),
            )
        }))
    }
}

impl Packages<'_> {
    pub fn records(&self, package: &Package) -> Vec<Record> {
        let wanted = package
            .needs
            .iter()
            .filter(|need| need.to.is_some() || need.dependency.kind != DependencyKind::OptionalPeer);
        let mut edges: Vec<_> = wanted.map(|need| self.edge(package, need)).collect();
        Edge::merge_repeats(&mut edges);
        edges
            .into_iter()
            .map(Record::Edge)
            .chain((package.kind != Kind::Implied).then(|| package.component()))
            .collect()
    }

    fn edge(&self, package: &Package, need: &Need) -> Edge {
        let dependency = &need.dependency;
        let manifest = package.manifest.map(|_| package.file());
        let mut trace = Trace::new(Step::Property, &format!("{}.{}", dependency.kind.field(), dependency.name))
            .with_some(Step::Manifest, manifest.as_deref())
            .with_some(Step::Lockfile, need.lockfile.as_deref());
        let mut steps = vec![format!("wants {}", dependency.spec)];
        steps.extend(need.to.is_none().then(|| "stop: neither installed nor locked".to_owned()));
        trace = trace.with_decisions(&steps);
        let target = need.to.map_or_else(
            || Target::Unresolved(dependency.name.clone()),
            |to| Target::File(Rooted::new(&self.all[to].path)),
        );
        Edge::new(
            &package.path,
            target,
            &package.owner,
            Basis::new(Reason::PackageDependency, Confidence::CERTAIN, trace),
        )
    }
}
