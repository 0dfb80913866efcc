# A tag such as v1.2.3 makes a release. A run that is started by hand does everything but publish.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  version:
    name: Compare the tag with Cargo.toml
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - id: compare
        if: github.ref_type == 'tag'
        run: |
          version=$(node npm/manifest.js version)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version."
            exit 1
          fi

  test:
    name: Test
    needs: version
    permissions:
      contents: read
    uses: ./.github/workflows/test.yml

  build:
    name: Build ${{ matrix.system }}
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include: &systems
          - { system: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { system: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { system: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { system: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { system: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
      # The Windows binary brings its C runtime, so that it needs no Visual C++ Redistributable.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
      # GCC's helpers for atomic operations on arm64 call a function that only glibc has.
      CFLAGS_aarch64_unknown_linux_musl: -mno-outline-atomics
    steps:
      - name: Keep the line ends of the repository
        run: git config --global core.autocrlf false
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq musl-tools
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - run: cargo build --release --locked --target "$TARGET"
      - name: Run the portable tests with musl, which the test workflow does not use
        if: runner.os == 'Linux'
        run: cargo test --release --locked --target "$TARGET" --test portable
      - name: Check that the binary needs no libc
        if: runner.os == 'Linux'
        run: file "target/$TARGET/release/node-scan" | grep -E 'static(ally|-pie) linked'
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ matrix.system }}
          path: target/${{ matrix.target }}/release/node-scan${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  pack:
    name: Pack
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      package: ${{ steps.pack.outputs.package }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: "{linux,darwin,win32}-*"
          path: ${{ runner.temp }}/binaries
      - id: pack
        run: |
          export NODE_SCAN_REPOSITORY=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          npm/release "$RUNNER_TEMP/binaries" "$RUNNER_TEMP/release"
          echo "package=$(basename "$RUNNER_TEMP"/release/downloads/*.tgz)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: release
          path: ${{ runner.temp }}/release
          if-no-files-found: error

  try:
    name: Try the release on ${{ matrix.system }}
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include: *systems
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - name: Keep the line ends of the repository
        run: git config --global core.autocrlf false
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: release
          path: release
      - run: pipx install "$(grep '^pre-commit==' tests/packaging/requirements.txt)"
      - name: Try the npm packages and the hook
        run: tests/packaging/smoke release
      - name: Try the Action on a project that passes
        uses: ./
        with:
          package: release/downloads/${{ needs.pack.outputs.package }}
          args: summary samples/notes
      - name: Try the Action on a project that fails
        id: failing
        continue-on-error: true
        uses: ./
        with:
          package: release/downloads/${{ needs.pack.outputs.package }}
          args: audit samples/notes --db samples/advisories
      - name: Check that it failed as a gate does
        env:
          RESULT: ${{ steps.failing.outcome }} ${{ steps.failing.outputs.exit-code }}
        run: test "$RESULT" = "failure 1"

  publish-npm:
    name: Publish to the registry
    needs: [test, try]
    if: github.event_name == 'push' && github.ref_type == 'tag' && vars.NPM_REGISTRY != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      contents: read
      id-token: write # npm's trusted publishing signs in with it.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
        with:
          node-version: 24
          package-manager-cache: false
          registry-url: ${{ vars.NPM_REGISTRY }}
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: release
          path: ${{ runner.temp }}/release
      - id: publish
        env:
          REGISTRY: ${{ vars.NPM_REGISTRY }}
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: npm/publish "$RUNNER_TEMP/release/registry" "$REGISTRY"

  publish-github:
    name: Publish the downloads
    needs: [test, try]
    if: github.event_name == 'push' && github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # This creates the release.
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: release
          path: release
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" release/downloads/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
