//! Which scripts run at install, and which files a script or an image starts.

use node_scan::MemoryTree;
use node_scan::record::{EdgeType, Reason, Record};
use serde_json::{Value, json};

use crate::inputs::tar;
use crate::kit::{Scan, scan, scan_tree, scan_with, table, tree};

const HOOKS: [&str; 14] = [
    "preinstall",
    "install",
    "postinstall",
    "prepublish",
    "preprepare",
    "prepare",
    "postprepare",
    "dependencies",
    "pnpm:devPreinstall",
    "prepack",
    "postpack",
    "publish",
    "prepublishOnly",
    "build",
];

/// Returns the manifest of `a`, with a script for each of the [`HOOKS`] whose command is the hook's name.
fn with_every_hook() -> String {
    let scripts: serde_json::Map<_, _> = HOOKS.iter().map(|hook| ((*hook).to_owned(), json!(hook))).collect();
    json!({"name": "a", "version": "1.0.0", "scripts": scripts}).to_string()
}

fn install_commands(scan: &Scan) -> Vec<String> {
    let mut commands = Vec::new();
    for record in &scan.records {
        if let Record::Entrypoint(entry) = record
            && entry.basis.reason == Reason::PackageInstallScript
        {
            commands.extend(entry.command.clone());
        }
    }
    commands
}

/// Returns the hooks that run beside the three that run for every package.
fn further_hooks(scan: &Scan) -> Vec<String> {
    let mut commands = install_commands(scan);
    assert!(HOOKS[..3].iter().all(|hook| commands.contains(&(*hook).to_owned())), "{commands:?}");
    commands.retain(|command| !HOOKS[..3].contains(&command.as_str()));
    commands
}

fn tar_of(files: &[(&str, &[u8])], prefix: &str) -> Vec<u8> {
    let files: Vec<_> = files.iter().map(|(path, bytes)| (format!("/{path}"), bytes.to_vec())).collect();
    tar(&files, prefix)
}

fn input(bytes: &[u8]) -> Scan {
    scan_with(&MemoryTree::input("input", bytes).unwrap(), 1)
}

#[test]
fn a_dependency_is_prepared_only_if_it_comes_from_git_or_a_folder() {
    let prepares = |spec: &str, lockfile: &[(&str, &str)]| {
        let project = json!({"name": "app", "dependencies": {"a": spec}}).to_string();
        let files = [("package.json", &*project), ("node_modules/a/package.json", &with_every_hook())];
        further_hooks(&scan(&[&files, lockfile].concat())).iter().any(|hook| hook == "prepare")
    };
    let git =
        ["git+ssh://git@h.test/a.git#v1", "github:u/a", "u/a#main", "https://github.com/u/a", "https://h.test/a.git"];
    for spec in git.into_iter().chain(["file:../a"]) {
        assert!(prepares(spec, &[]), "{spec}");
    }
    for spec in
        ["^1", "latest", "npm:@s/a@1", "file:a.tgz", "https://h.test/a/b", "https://github.com/u/a/archive/v1.tar.gz"]
    {
        assert!(!prepares(spec, &[]), "{spec}");
    }

    // An override leaves the range in the manifest, so only the lockfile tells.
    let npm = |resolved: &str| {
        json!({"lockfileVersion": 3, "packages": {"node_modules/a": {"version": "1.0.0", "resolved": resolved}}})
            .to_string()
    };
    assert!(prepares("^1", &[("package-lock.json", &npm("git+https://h.test/a.git#abc"))]));
    assert!(!prepares("^1", &[("package-lock.json", &npm("https://h.test/a/-/a-1.0.0.tgz"))]));
    let archive = "https://codeload.github.com/u/a/tar.gz/abc";
    let pnpm = format!(
        "lockfileVersion: '9.0'\npackages:\n  a@{archive}:\n    resolution: {{tarball: {archive}}}\n    version: 1.0.0\nsnapshots:\n  a@{archive}: {{}}\n"
    );
    assert!(prepares("^1", &[("pnpm-lock.yaml", &pnpm)]));
    let classic = format!("a@u/a:\n  version \"1.0.0\"\n  resolved \"{archive}\"\n");
    assert!(prepares("u/a", &[("yarn.lock", &classic)]));
}

#[test]
fn each_origin_has_its_hooks() {
    let manifest = with_every_hook();
    let root = ["dependencies", "pnpm:devPreinstall", "postprepare", "prepare", "preprepare", "prepublish"];
    assert_eq!(further_hooks(&scan(&[("package.json", &manifest)])), root);
    let workspace = scan(&[("package.json", r#"{"workspaces":["a"]}"#), ("a/package.json", &manifest)]);
    assert_eq!(further_hooks(&workspace), root[2..]);
    let linked = scan(&[("package.json", r#"{"dependencies":{"a":"file:a"}}"#), ("a/package.json", &manifest)]);
    assert_eq!(further_hooks(&linked), ["prepare"]);

    let packing_from_git = |manager: &str| {
        let project = json!({"packageManager": manager, "dependencies": {"a": "github:u/a"}}).to_string();
        let hooks = further_hooks(&scan(&[("package.json", &project), ("node_modules/a/package.json", &manifest)]));
        hooks.into_iter().filter(|hook| !root.contains(&hook.as_str())).collect()
    };
    table(
        &[("npm@11", &["prepack"]), ("yarn@4", &["postpack", "prepack"]), ("pnpm@10", &["prepack", "publish"])],
        packing_from_git,
    );

    let files = [("package.json", manifest.as_bytes())];
    assert_eq!(further_hooks(&input(&tar_of(&files, "package"))), [""; 0]);
    assert_eq!(further_hooks(&input(&tar_of(&files, "."))), root);
}

#[test]
fn each_manager_has_its_rule_for_building_with_gyp() {
    let built = |sign: &str| {
        let packages = [
            ("plain", "{}"),
            ("declined", r#"{"name":"declined","gypfile":false}"#),
            ("pre", r#"{"name":"pre","scripts":{"preinstall":"true"}}"#),
            ("scripted", r#"{"name":"scripted","scripts":{"install":"true"}}"#),
        ];
        let mut files = tree(&[(sign, ""), ("node_modules/declined/package-lock.json", "{}")]);
        for (name, manifest) in packages {
            files = files.file(&format!("node_modules/{name}/package.json"), manifest);
            files = files.file(&format!("node_modules/{name}/binding.gyp"), "{}");
        }
        let scan = scan_tree(files);
        let implied = scan
            .records
            .iter()
            .filter(|record| record.basis().resolver_trace.steps().contains(&"property:binding.gyp".into()));
        implied.map(|record| record.subject().split('/').nth(2).unwrap().to_owned()).collect()
    };
    table(
        &[
            ("node_modules/.package-lock.json", &["plain"]),
            ("pnpm-lock.yaml", &["declined", "plain"]),
            ("bun.lock", &["declined", "plain"]),
            ("yarn.lock", &["declined", "plain", "pre"]),
            ("README.md", &["declined", "plain", "pre"]),
        ],
        built,
    );
}

#[test]
fn the_commands_in_a_gyp_file_run_at_install() {
    let gyp = "{\n # '<!(node b.js)'\n 'sources': ['<!@(node a.js && echo (x))', '<(c.js)', \"<!(node -p \\\"eval(x)\\\")\"]}";
    let started = |manifest: &str| {
        let files = ["a.js", "b.js", "c.js"]
            .iter()
            .fold(tree(&[]), |files, name| files.file(&format!("node_modules/a/{name}"), ""));
        let scan =
            scan_tree(files.file("node_modules/a/package.json", manifest).file("node_modules/a/binding.gyp", gyp));
        let paths = [scan.paths("package-install-script"), scan.paths("capability-eval")].concat();
        paths.iter().map(|path| path.replace("/node_modules/a/", "")).collect()
    };
    table(
        &[
            (r#"{"name":"a"}"#, &["a.js", "package.json", "package.json"]),
            (r#"{"scripts":{"install":"node-gyp rebuild"}}"#, &["a.js", "package.json", "package.json"]),
            (r#"{"scripts":{"install":"exit 0"}}"#, &["package.json"]),
        ],
        started,
    );
}

#[test]
fn a_gyp_file_that_asks_for_headers_starts_no_other_package() {
    let scan = scan(&[
        ("node_modules/a/package.json", r#"{"name":"a"}"#),
        ("node_modules/a/binding.gyp", r#"{"include_dirs": ["<!(node -p \"require(\\\"headers\\\").folder\")"]}"#),
        ("node_modules/headers/package.json", r#"{"name":"headers"}"#),
        ("node_modules/headers/index.js", ""),
    ]);
    assert_eq!(scan.paths("package-install-script"), ["/node_modules/a/package.json"]);
    assert_eq!(scan.targets("/node_modules/a/package.json", EdgeType::Import), ["/node_modules/headers/index.js"]);
}

#[test]
fn a_package_cannot_hide_its_scripts_by_posing_as_a_marker() {
    let scan = scan(&[
        ("node_modules/a/package.json", r#"{"scripts":{"install":"one"}}"#),
        ("node_modules/b/package.json", r#"{"name":"b","mocked":true,"scripts":{"install":"two"}}"#),
        ("node_modules/c/package.json", r#"{"type":"module"}"#),
        ("node_modules/b/lib/package.json", r#"{"scripts":{"install":"three"}}"#),
    ]);
    assert_eq!(install_commands(&scan), ["one", "two"]);
    assert_eq!(scan.packages().count(), 2);
}

/// Returns what a package's `postinstall` starts. The package has `scripts`, `more` files, and some empty ones.
fn installed(command: &str, mut scripts: Value, more: &[(&str, &str)]) -> Vec<String> {
    scripts["postinstall"] = json!(command);
    let manifest = json!({"name": "a", "main": "c.js", "scripts": scripts}).to_string();
    let empty = ["a.js", "b.js", "c.js", "pre.js", "post.js", "server.js", "sub/a.js"].map(|name| (name, ""));
    let mut files = tree(&[("node_modules/a/package.json", &manifest)]);
    for (name, text) in empty.iter().chain(more) {
        files = files.file(&format!("node_modules/a/{name}"), text);
    }
    let scan = scan_tree(files);
    assert_eq!(scan.diagnostics(), [""; 0], "{command}");
    let paths = scan.paths("package-install-script").into_iter().map(|path| path.replace("/node_modules/a/", ""));
    paths.filter(|path| path != "package.json").collect()
}

#[test]
fn options_and_wrappers_do_not_hide_a_file() {
    let rows: &[(&str, &[&str])] = &[
        ("node --env-file-if-exists b.js --dns_result_order ipv4first a.js c.js", &["a.js"]),
        ("node -i --watch --title=x -- a.js", &["a.js"]),
        ("node inspect a.js", &["a.js"]),
        ("node .", &["c.js"]),
        ("node --check a.js", &[]),
        ("node -p -e \"require('./a')\" -r ./b.js c.js", &["a.js", "b.js"]),
        ("node --test a.js b.js", &["a.js", "b.js"]),
        ("NODE_OPTIONS='--require \"./b.js\"' tool", &["b.js"]),
        ("nodemon -e js -w b.js --exec 'tsx -r ./c.js' a.js", &["a.js", "c.js"]),
        ("ts-node -P b.js a.js", &["a.js"]),
        ("bun --preload ./b.js run a.js; deno run -A c.js", &["a.js", "b.js", "c.js"]),
        ("bun build a.js", &[]),
        ("env -i -u X A=b nice -n 5 timeout -s INT 10 node.exe a.js", &["a.js"]),
        ("env -C sub node a.js; node b.js", &["b.js", "sub/a.js"]),
        ("dotenv -e b.js -- npx -y -p x tsx@4 a.js", &["a.js"]),
        ("bash -euo pipefail -c 'node \"$1\"' name a.js", &["a.js"]),
        ("cmd /c node a.js && eval 'node' b.js", &["a.js", "b.js"]),
        ("command -v node a.js; echo node b.js; eslint c.js", &[]),
        ("secrets run -- node a.js; git diff -- b.js", &["a.js"]),
        ("\"$npm_node_execpath\" a.js", &["a.js"]),
    ];
    table(rows, |command| installed(command, json!({}), &[]));
}

#[test]
fn the_shell_decides_where_and_with_what_a_command_runs() {
    let rows: &[(&str, &[&str])] = &[
        ("(cd sub && node a.js) && node b.js", &["b.js", "sub/a.js"]),
        ("cd sub; cd -; node a.js", &["a.js"]),
        ("cd missing && node a.js", &[]),
        ("cd sub && node -e \"require('./a')\"", &["sub/a.js"]),
        ("echo \"$(node a.js) `node b.js`\" '$(node c.js)'", &["a.js", "b.js"]),
        ("F=a; export RUN='node -r ./b'; $RUN $F.js; node ${G:-c.js} ", &["a.js", "b.js", "c.js"]),
        ("F=a; node '$F.js'; node $G", &[]),
        ("node < a.js; cat b.js | node -; cat c.js || node", &["a.js", "b.js"]),
        ("cat >x <<END\nnode a.js\nEND\nnode b.js", &["b.js"]),
        ("sh <<END\nnode a.js\nEND\nnode <<'END'\nrequire('./b')\nEND", &["a.js", "b.js"]),
        ("echo 'node a.js' | bash", &["a.js"]),
    ];
    table(rows, |command| installed(command, json!({}), &[]));
}

#[test]
fn a_script_leads_to_the_scripts_that_it_calls() {
    let scripts = json!({
        "x": "node a.js", "prex": "node pre.js", "postx": "node post.js", "go": "node --no-warnings",
        "do:b": "node b.js", "do:more:c": "node c.js", "loop": "npm run loop", "add": "node a.js",
    });
    let with_hooks: &[&str] = &["a.js", "post.js", "pre.js"];
    let rows: &[(&str, &[&str])] = &[
        ("npm run x", with_hooks),
        ("npm --loglevel warn run-script -s x", with_hooks),
        ("yarn x", with_hooks),
        ("pnpm run --silent x", with_hooks),
        ("bun x2; bun run x", with_hooks),
        ("node $npm_execpath run x", with_hooks),
        ("cd sub && npm run x", with_hooks),
        ("node --run x", &["a.js"]),
        ("npm run x --ignore-scripts", &["a.js"]),
        ("npm x; npm view x; yarn add b; npm run loop", &[]),
        ("npm run go -- b.js; yarn go c.js", &["b.js", "c.js"]),
        ("yarn node a.js; pnpm exec tsx b.js; npm exec -c 'node c.js'", &["a.js", "b.js", "c.js"]),
        ("run-s do:*", &["b.js"]),
        ("npm-run-all -p 'do:**' 'go -- a.js'", &["a.js", "b.js", "c.js"]),
        ("concurrently -n one,two 'npm:do:*' 'node a.js'", &["a.js", "b.js", "c.js"]),
        ("npm start", &["server.js"]),
        ("node --run start", &[]),
        ("npm run y --prefix sub", &["sub/a.js"]),
        ("cd sub && npm ci", &["sub/a.js"]),
        ("cd sub && npm ci --ignore-scripts && npm install b", &[]),
    ];
    table(rows, |command| {
        let has_manifest = command.contains("prefix") || command.contains("npm ci");
        let inner = [("sub/package.json", r#"{"scripts":{"y":"node a.js","prepare":"npm run y"}}"#)];
        installed(command, scripts.clone(), if has_manifest { &inner } else { &[] })
    });
}

#[test]
fn a_shell_script_is_followed() {
    let more = [
        ("sub/run.sh", "HERE=\"$(cd \"$(dirname \"$0\")\" && pwd)\"\nnode \"$HERE/a.js\"\n. \"${0%/*}/more\""),
        ("sub/more", "node b.js"),
        ("env", "#!/usr/bin/env bash\nexec node \"$@\""),
        ("pass", "#!/bin/sh\nPATH=$PATH:x\n[ $(id -u) = 0 ] && exec gosu node \"$0\" \"$@\"\nexec \"$@\""),
        ("tool.py", "#!/usr/bin/python3\nnode a.js"),
    ];
    let rows: &[(&str, &[&str])] = &[
        ("sh sub/run.sh", &["b.js", "sub/a.js", "sub/more", "sub/run.sh"]),
        ("./env", &["env"]),
        ("./pass node c.js", &["c.js", "pass"]),
        ("./tool.py", &["tool.py"]),
    ];
    table(rows, |command| installed(command, json!({}), &more));
}

#[test]
fn a_long_chain_is_followed_and_an_endless_one_is_reported() {
    let mut scripts: serde_json::Map<_, _> =
        (0..500).map(|n| (format!("s{n}"), json!(format!("npm run s{}", n + 1)))).collect();
    scripts.insert("s500".into(), json!("node a.js"));
    assert_eq!(installed("npm run s0", scripts.into(), &[]), ["a.js"]);

    let doubling = format!("A=x;{}", "A=$A$A;".repeat(64));
    let growing = format!("npm run install -- {}", "x".repeat(4_000));
    for command in [&growing, &doubling] {
        let manifest = json!({"scripts": {"install": command, "postinstall": "node a.js"}}).to_string();
        let scan = scan(&[("package.json", &manifest), ("a.js", "")]);
        assert_eq!(scan.diagnostics(), ["/package.json COMMAND_TOO_LONG"]);
        assert!(scan.paths("package-install-script").contains(&"/a.js"));
    }
}

#[test]
fn a_script_of_a_project_is_followed_where_it_gives_arguments() {
    let manifest =
        json!({"scripts": {"go": "node", "one": "npm run go -- a.js", "two": "node b.js", "three": "npm run two"}});
    let scan = scan(&[("package.json", &manifest.to_string()), ("a.js", ""), ("b.js", ""), ("server.js", "")]);
    assert_eq!(scan.paths("package-script"), ["/a.js", "/b.js"]);
}

#[test]
fn inline_code_belongs_to_the_manifest_wherever_it_runs() {
    let manifest =
        json!({"scripts": {"x": "cd sub && node --import 'data:text/javascript,eval(a)' -e 'require(\"./a\")'"}});
    let scan = scan(&[("package.json", &manifest.to_string()), ("sub/a.js", "")]);
    assert!(scan.targets("/package.json", EdgeType::Import).contains(&"/sub/a.js".to_owned()));
    assert_eq!(scan.paths("capability-eval"), ["/package.json"]);
}

/// Returns what an image starts. `command` is its entrypoint and its `Cmd`, with a `|` between them.
fn started_in_image(command: &str, more: &[(&str, &str)]) -> Vec<String> {
    let files = [
        ("app/package.json", r#"{"name":"app","workspaces":["apps/*"],"scripts":{"serve":"serve -p 80"}}"#),
        ("app/apps/web/package.json", r#"{"name":"@s/web","scripts":{"start":"node web.js"}}"#),
        ("app/apps/api/package.json", r#"{"name":"api","scripts":{"start":"node api.js"}}"#),
        ("app/node_modules/.bin/serve", "#!/usr/bin/env node"),
        ("srv/package.json", r#"{"name":"srv","scripts":{"prestart":"node migrate.js","start":"node main.js"}}"#),
    ];
    let empty = [
        "app/server.js",
        "app/npm.js",
        "app/apps/web/web.js",
        "app/apps/api/api.js",
        "srv/main.js",
        "srv/migrate.js",
        "srv/server.js",
    ];
    let empty = empty.map(|name| (name, ""));
    let files: Vec<_> = files.iter().chain(&empty).chain(more).map(|(name, text)| (*name, text.as_bytes())).collect();
    let (entrypoint, cmd) = command.split_once('|').unwrap_or(("", command));
    let words = |text| shlex::split(text).unwrap();
    let config =
        json!({"WorkingDir": "/app", "Entrypoint": words(entrypoint), "Cmd": words(cmd), "Env": ["MAIN=/srv/main.js"]});
    let (layer, config) = (tar_of(&files, "."), json!({"config": config}).to_string());
    let manifest = br#"[{"Config":"config.json","Layers":["layer.tar"]}]"#;
    let image = tar_of(&[("manifest.json", manifest), ("config.json", config.as_bytes()), ("layer.tar", &layer)], ".");
    input(&image).paths("container-command").into_iter().map(str::to_owned).collect()
}

#[test]
fn an_image_starts_a_file_through_a_package_manager() {
    let srv: &[&str] = &["/srv/main.js", "/srv/migrate.js"];
    let (web, both): (&[&str], &[&str]) =
        (&["/app/apps/web/web.js"], &["/app/apps/api/api.js", "/app/apps/web/web.js"]);
    let rows: &[(&str, &[&str])] = &[
        ("npm start", &["/app/server.js"]),
        ("yarn run start", &["/app/server.js"]),
        ("npm test", &["/app"]),
        ("npm --prefix /srv start", srv),
        ("npm | run start --prefix=../srv", srv),
        ("npm start -- --prefix /srv", &["/app/server.js"]),
        ("npm --prefix /missing start", &["/app"]),
        ("yarn --cwd /srv start", srv),
        ("pnpm -C /srv start", srv),
        ("bun --cwd /srv run start", srv),
        ("sh -c 'cd /srv && npm start'", srv),
        ("pm2-runtime start npm -- --prefix /srv start", &["/app/npm.js", "/srv/main.js", "/srv/migrate.js"]),
        ("npm start -w apps/web", web),
        ("yarn workspace @s/web start", web),
        ("pnpm --filter web... start", web),
        ("pnpm -r --filter '!api' start", web),
        ("npx turbo run start --filter=@s/*", web),
        ("npm start --workspaces", both),
        ("yarn workspaces foreach -A run start", both),
        ("npm run serve", &["/app/node_modules/.bin/serve"]),
        ("npx serve", &["/app/node_modules/.bin/serve"]),
        ("serve", &["/app"]),
    ];
    table(rows, |command| started_in_image(command, &[]));
    assert_eq!(started_in_image("yarn --cwd /srv start", &[("srv/.yarnrc.yml", "")]), ["/srv/main.js"]);
}

#[test]
fn an_image_starts_a_file_through_a_wrapper() {
    for wrapper in [
        "gosu node",
        "/sbin/su-exec node:node",
        "/sbin/tini -g -- gosu 1000",
        "dumb-init --rewrite 15:2",
        "sudo -E -u node",
        "runuser -u node --",
        "setpriv --reuid node --init-groups",
        "chroot --userspec=node /",
        "s6-setuidgid node",
        "chpst -u node",
        "unknown-init",
    ] {
        assert_eq!(started_in_image(&format!("{wrapper} | node server.js"), &[]), ["/app/server.js"], "{wrapper}");
    }
    let rows: &[(&str, &[&str])] = &[
        ("gosu node node server.js", &["/app/server.js"]),
        ("gosu node server.js", &["/app"]),
        ("su - node -c 'node /srv/main.js'", &["/srv/main.js"]),
        ("sh -c 'exec node $MAIN'", &["/srv/main.js"]),
        ("node server.js | /srv/main.js", &["/app/server.js"]),
    ];
    table(rows, |command| started_in_image(command, &[]));
}

#[test]
fn an_entrypoint_script_decides_what_runs() {
    let of_node = "#!/bin/sh\nif ! command -v \"$1\"; then\n set -- node \"$@\"\nfi\nexec \"$@\"\n";
    let rows: &[(&str, &[&str])] = &[
        ("docker-entrypoint.sh | server.js", &["/app/server.js"]),
        ("docker-entrypoint.sh | --enable-source-maps /srv/main", &["/srv/main.js"]),
        ("docker-entrypoint.sh | npm start", &["/app/server.js"]),
        ("docker-entrypoint.sh | node", &["/app"]),
        ("other.sh | server.js", &["/app"]),
    ];
    table(rows, |command| started_in_image(command, &[]));
    table(rows, |command| started_in_image(command, &[("usr/local/bin/docker-entrypoint.sh", of_node)]));

    let scripts = [
        ("bin/enter", "#!/bin/sh\ncd /srv\n/bin/chown node .\nnode migrate.js\nexec gosu node \"$@\""),
        ("bin/chown", "data"),
        ("bin/wait-for", "#!/bin/sh\nhost=$1\nshift\nexec $rest"),
        ("bin/choose", "#!/bin/sh\ncase $1 in\na) set -- node server.js;;\nb) set -- node $MAIN;;\nesac\nexec \"$@\""),
    ];
    let rows: &[(&str, &[&str])] = &[
        ("/bin/enter | node server.js", &["/bin/enter", "/srv/migrate.js", "/srv/server.js"]),
        ("wait-for db node server.js", &["/app/server.js"]),
        ("choose a", &["/app/server.js", "/srv/main.js"]),
    ];
    table(rows, |command| started_in_image(command, &scripts));
}
