rules:
  # actionlint does not accept the `$/` that this rule asks for in place of `./`.
  self-repository:
    disable: true
  # The tests need a newer npm than Node 20 brings. Its version is exact, and it bundles its dependencies.
  adhoc-packages:
    ignore: [test.yml]
