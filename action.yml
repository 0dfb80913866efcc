name: node-scan
description: Checks what a Node.js project's packages can do, without running them. It needs npm, and no Rust.

inputs:
  args:
    description: >-
      The arguments of node-scan. White space separates them, and single or double quotes keep one together.
      No shell reads them, so variables, globs and backslashes stay as they are.
    default: check
  working-directory:
    description: The folder in which node-scan runs, from the workspace.
    default: .
  summary:
    description: With `true`, what node-scan writes to stdout also goes into the job's summary.
    default: "false"
  package:
    description: >-
      The npm package to install: `<name>@<version>`, or the URL or path of a `.tgz`.
      The default is node-scan in the version of this Action, which the project must have published to the registry.
    required: false
  registry:
    description: The URL of the npm registry. The default is the runner's, and never the one in the repository's .npmrc.
    required: false

outputs:
  exit-code:
    description: 0 if the command passed, 1 if a gate failed, and 2 if node-scan could not be installed or run.
  version:
    description: The version of the node-scan that ran.

runs:
  using: node24
  main: action/main.mjs

branding:
  icon: search
  color: green
