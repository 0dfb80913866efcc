//! Writes a package of the graph as records: one component, and one edge for each dependency.

use super::{Kind, Package, Packages, Requirement};
use crate::formats::manifest::{DependencyKind, naming};
use crate::record::{self, Basis, Component, Confidence, Edge, Format, Reason, Record, Step, Target, Trace};
use crate::support::path::{self, Rooted};
use crate::support::redact;

impl Package<'_> {
    /// Returns the file that the package is known from: its manifest, or else its lockfile.
    pub fn file(&self) -> String {
        match (self.kind, &self.lockfile) {
            (Kind::Locked, Some(lockfile)) => lockfile.clone(),
            _ => path::child(&self.path, "package.json"),
        }
    }

    fn component(&self) -> Record {
        let (reason, trace) = if self.kind == Kind::Locked {
            (Reason::PackageLockfile, Trace::new(Step::Lockfile, &self.file()))
        } else {
            let trace = Trace::new(Step::Manifest, &self.file()).with_some(Step::Lockfile, self.lockfile.as_deref());
            (Reason::PackageManifest, trace)
        };
        let basis = Basis::new(reason, Confidence::CERTAIN, trace);
        let format = match self.manifest {
            Some(manifest) if manifest.is_module => Format::Esm,
            Some(_) => Format::Cjs,
            None => Format::Unknown,
        };
        let qualifier = self.source.as_deref().map(|source| {
            let repository = ["git", "bitbucket:", "ssh:"].iter().any(|start| source.starts_with(start))
                || source.contains("#commit=");
            (if repository { "vcs_url" } else { "download_url" }, source)
        });
        Record::Component(Component::Pkg(record::Package {
            name: self.name.clone(),
            version: self.version.clone(),
            purl: self.name.as_deref().map(|name| naming::purl(name, self.version.as_deref(), qualifier)),
            license: self.license.as_deref().map(|license| redact::url(license).into_owned()),
            integrity: self.integrity.as_deref().map(|integrity| redact::url(integrity).into_owned()),
            ..record::Package::new(Rooted::new(&self.path), format, self.owner.clone(), basis)
        }))
    }
}

impl Packages<'_> {
    /// Returns the records of one package. An optional peer that leads nowhere has no edge.
    pub fn records(&self, package: &Package) -> Vec<Record> {
        let has_edge = |need: &&Requirement| need.to.is_some() || need.dependency.kind != DependencyKind::OptionalPeer;
        let mut edges: Vec<_> = package.needs.iter().filter(has_edge).map(|need| self.edge(package, need)).collect();
        Edge::merge_repeats(&mut edges);
        let mut records: Vec<_> = edges.into_iter().map(Record::Edge).collect();
        if package.kind != Kind::Implied {
            records.push(package.component());
        }
        records
    }

    fn edge(&self, package: &Package, need: &Requirement) -> Edge {
        let dependency = &need.dependency;
        let manifest = package.manifest.map(|_| package.file());
        let trace = Trace::new(Step::Property, &format!("{}.{}", dependency.kind.field(), dependency.name))
            .with_some(Step::Manifest, manifest.as_deref())
            .with_some(Step::Lockfile, need.lockfile.as_deref());
        let mut steps = vec![format!("wants {}", dependency.spec)];
        let target = if let Some(to) = need.to {
            Target::File(Rooted::new(&self.all[to].path))
        } else {
            steps.push("stop: neither installed nor locked".to_owned());
            Target::Unresolved(dependency.name.clone())
        };
        let basis = Basis::new(Reason::PackageDependency, Confidence::CERTAIN, trace.with_decisions(&steps));
        Edge::new(&package.path, target, &package.owner, basis)
    }
}
