//! Alerts: the few changes to a package that a person must read.
//!
//! 1. `facts` reduces the records of each package to facts that hold no version or line number, such as a host or a command. `usage`
//!    says which files the package really loads or names, and which of those run at install.
//! 2. `signals` applies the rules of the catalog to the facts. `sources` adds where each copy comes from.
//! 3. A [`Baseline`] has the signals of an earlier side: an older scan, or `node-scan.lock`, whose format is in `lock`. A signal that
//!    it lacks is an [`Alert`].

mod alert;
mod baseline;
mod facts;
mod lock;
mod signals;
mod sources;
mod usage;

pub use alert::Alert;
pub use baseline::Baseline;
pub(super) use facts::Facts;
