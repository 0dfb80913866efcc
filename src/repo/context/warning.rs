//! The warnings of a probe. Each says what could not be read or decided, and limits the confidence of the slice.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::repo_path::RepoPath;
use crate::record::vocabulary;

vocabulary! {
    /// The confidence in a slice, which is `high` unless a warning lowers it.
    Certainty {
        Low = "low",
        Medium = "medium",
        High = "high",
    }
}

vocabulary! {
    WarningId {
        FileUnreadable = "file.unreadable",
        FileTooLarge = "file.too_large",
        FileLink = "file.link_not_followed",
        DocumentInvalid = "document.invalid",
        DocumentTooDeep = "document.too_deep",
        DocumentAliases = "document.alias_bomb",
        DocumentDuplicate = "document.duplicate_key",
        DocumentShape = "document.unexpected_shape",
        ProjectNotAtRoot = "project.not_at_root",
        MultipleLockfiles = "package_manager.multiple_lockfiles",
        ManagerDisagrees = "package_manager.declaration_disagrees",
        ManagerInvalid = "package_manager.declaration_invalid",
        NoLockfile = "package_manager.no_lockfile",
        YarnAssumed = "yarn.classic_assumed",
        NodeNoRange = "node.version_not_a_range",
        NodeSourcesDisagree = "node.sources_disagree",
        NodeLocalMismatch = "node.local_mismatch",
        NodeLocalUnknown = "node.local_unknown",
        ExtendsCycle = "tsconfig.extends_cycle",
        ExtendsTooDeep = "tsconfig.extends_too_deep",
        ExtendsOutside = "tsconfig.extends_outside_root",
        ExtendsMissing = "tsconfig.extends_missing",
        LockfileUnread = "lockfile.unread",
        LockfileMissing = "lockfile.dependency_not_locked",
        LockfileMismatch = "lockfile.installed_differs",
        IncludeUnread = "ci.include_unread",
        CommandComputed = "ci.command_computed",
        JenkinsByPattern = "ci.jenkins_by_pattern",
        KustomizeCycle = "kustomize.cycle",
        KustomizeTooDeep = "kustomize.too_deep",
        KustomizeTooMany = "kustomize.too_many_files",
        KustomizeOutside = "kustomize.outside_root",
        KustomizeMissing = "kustomize.resource_missing",
        KustomizeRemote = "kustomize.remote_resource",
        Templated = "kubernetes.templated",
        DockerfileInvalid = "dockerfile.invalid",
        DockerfileArgument = "dockerfile.image_unresolved",
        LcovInvalid = "coverage.invalid",
    }
}

impl WarningId {
    /// Returns the highest confidence that a slice with this warning can have.
    pub fn cap(self) -> Certainty {
        use WarningId::*;
        match self {
            // These describe the host or the install, not how well the repository was read.
            NodeLocalMismatch | NodeLocalUnknown | NodeNoRange | LockfileMismatch => Certainty::High,
            FileUnreadable | FileTooLarge | DocumentInvalid | DocumentTooDeep | DocumentAliases | MultipleLockfiles
            | ManagerDisagrees | LockfileUnread | DockerfileInvalid => Certainty::Low,
            _ => Certainty::Medium,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub(super) struct Warning {
    pub id: WarningId,
    pub file: Option<RepoPath>,
    pub message: String,
}
