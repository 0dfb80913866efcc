# pre-commit installs the npm package into an environment of its own, so the hooks need no Rust.
# They run on every commit, because what they read is mostly in node_modules, which git does not track.
- &check
  id: node-scan-check
  name: node-scan check
  description: Fails on an alert against node-scan.lock, and on what node-scan.toml denies.
  entry: node-scan check
  language: node
  # A test holds this version to the one in Cargo.toml.
  additional_dependencies: [--ignore-scripts, --include=optional, node-scan@0.1.0]
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  # Earlier releases need a package.json at the top of this repository.
  minimum_pre_commit_version: 4.6.1

- <<: *check
  id: node-scan-audit
  name: node-scan audit
  description: Fails if an advisory applies to a package.
  entry: node-scan audit
