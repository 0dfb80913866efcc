//! Divides an edge of a bundle among the packages in whose code its places lie.

use std::borrow::Cow;

use super::package::{Finding, Places};
use super::with_reach::state_of_edge;
use super::{Evidence, Inventory, Reachability};
use crate::record::{Edge, Position, Record, Span};

impl Inventory {
    /// Returns the findings into which one divides: one for each bundled package, and one for the bundle's own code.
    pub(super) fn shares<'f>(&'f self, finding: &'f Finding) -> &'f [Finding] {
        match self.shares.get(&finding.record) {
            Some(shares) if finding.places == Places::All => shares,
            _ => std::slice::from_ref(finding),
        }
    }

    /// Returns the evidence at the places that a finding is about, as [`Self::evidence_by_place`] does for a record. Each item names the
    /// bundled package that it lies in.
    pub(super) fn evidence_of_finding(&self, finding: &Finding) -> Vec<Evidence> {
        let mut all = Vec::new();
        for share in self.shares(finding) {
            let mut evidence = Evidence::by_place(&self.narrowed(share), self.reached.is_some());
            self.add_reach(self.reach_of_finding(share), &mut evidence);
            if let (Some(package), Places::InPackage { .. }) = (share.inside, share.places) {
                for place in &mut evidence {
                    place.in_package = Some(self.packages[package].id.title());
                }
            }
            all.extend(evidence);
        }
        all.sort_by_key(|place| (place.reach, place.in_package.is_some()));
        all
    }

    /// Returns the strongest state of the places that a finding is about.
    pub(super) fn reach_of_finding(&self, finding: &Finding) -> Option<Reachability> {
        match &*self.narrowed(finding) {
            Record::Edge(edge) if finding.places != Places::All => Some(state_of_edge(self.reach()?, edge)),
            _ => self.reach_of(finding.record),
        }
    }

    /// Returns the record of a finding, with only the places that the finding is about.
    fn narrowed(&self, finding: &Finding) -> Cow<'_, Record> {
        let (record, extras) = (&self.records[finding.record], &self.extras()[finding.record]);
        let (Record::Edge(edge), Some(shares)) = (record, self.shares.get(&finding.record)) else {
            return Cow::Borrowed(record);
        };
        let evidence = match finding.places {
            Places::All => return Cow::Borrowed(record),
            Places::Own => &extras.own_evidence,
            Places::InPackage { entry, .. } => &extras.in_packages[entry].evidence,
        };
        let places_at = |position: Option<Position>| {
            let holds = |places: &Places| match (places, position) {
                (Places::InPackage { component, .. }, Some(at)) => {
                    Span::any_holds(&self.extras()[*component].parts, at)
                }
                _ => false,
            };
            shares.iter().map(|share| share.places).find(holds).unwrap_or(Places::Own)
        };
        let mut argument_sites = edge.argument_sites.clone();
        argument_sites.retain(|site| places_at(site.position) == finding.places);
        let narrowed = Edge { evidence: evidence.clone(), arguments: Vec::new(), argument_sites, ..edge.clone() };
        Cow::Owned(Record::Edge(narrowed))
    }
}
