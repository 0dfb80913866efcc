//! Tests the rules of each probe that the golden files do not show.

use serde_json::json;

use super::{Place, program, warnings};
use crate::kit::{table, write};
use crate::objects::ADDON;

#[test]
fn the_package_manager_goes_by_lockfile_and_yarn_by_its_signs() {
    let decide = |words: &str| {
        let (declared, files): (Vec<_>, Vec<_>) = words.split(' ').partition(|word| word.contains('@'));
        let manifest = json!({"name": "a", "packageManager": declared.first()}).to_string();
        let files: Vec<_> = files.iter().map(|file| (*file, "")).chain([("package.json", manifest.as_str())]).collect();
        let slice = Place::new(&files).slice("node_build_system");
        let facts = [
            &slice["package_manager"]["name"],
            &slice["package_manager"]["yarn"]["variant"],
            &slice["package_manager"]["yarn"]["evidence"],
            &slice["confidence"],
        ];
        facts.iter().filter_map(|fact| fact.as_str()).chain(warnings(&slice)).map(str::to_owned).collect()
    };
    table(
        &[
            ("npm-shrinkwrap.json package-lock.json", &["npm", "high"]),
            (
                "package-lock.json yarn.lock pnpm-lock.yaml bun.lockb",
                &["bun", "low", "package_manager.multiple_lockfiles"],
            ),
            ("package-lock.json yarn.lock pnpm-lock.yaml", &["pnpm", "low", "package_manager.multiple_lockfiles"]),
            ("package-lock.json pnpm@9.0.0", &["npm", "low", "package_manager.declaration_disagrees"]),
            ("pnpm@9.0.0", &["pnpm", "medium", "package_manager.no_lockfile"]),
            ("package-lock.json deno@2.0.0", &["npm", "medium", "package_manager.declaration_invalid"]),
            ("yarn.lock .yarnrc.yml yarn@1.22.22", &["yarn", "classic", "packageManager", "high"]),
            ("yarn.lock yarn@4.0.0", &["yarn", "berry", "packageManager", "high"]),
            ("yarn.lock .yarn/a .pnp.cjs", &["yarn", "berry", ".yarn", "high"]),
            ("yarn.lock .pnp.cjs", &["yarn", "berry", ".pnp.cjs", "high"]),
            ("yarn.lock", &["yarn", "classic", "medium", "yarn.classic_assumed"]),
        ],
        decide,
    );
}

#[test]
fn the_first_source_of_a_node_version_wins_and_the_local_one_is_held_against_it() {
    let version = |files: &[(&str, &str)]| {
        let slice = Place::new(&[&[("package.json", "{}"), ("package-lock.json", "")], files].concat())
            .slice("node_build_system");
        json!([slice["node_version"]["wanted"], slice["node_version"]["local_fits"], warnings(&slice)])
    };
    let engines = ("package.json", r#"{"engines":{"node":">= 22"}}"#);
    assert_eq!(
        version(&[engines, (".nvmrc", "20")]),
        json!([">= 22", false, ["node.sources_disagree", "node.local_mismatch"]])
    );
    assert_eq!(
        version(&[(".nvmrc", "\u{feff}# pinned\r\nv20\r\n"), (".node-version", "20.19.0")]),
        json!(["v20", true, []])
    );
    assert_eq!(
        version(&[(".node-version", "20.1.0"), (".tool-versions", "nodejs 20")]),
        json!(["20.1.0", false, ["node.local_mismatch"]])
    );
    assert_eq!(version(&[(".nvmrc", "lts/iron")]), json!(["lts/iron", null, ["node.version_not_a_range"]]));
    assert_eq!(version(&[]), json!([null, null, []]));
}

#[test]
fn node_is_asked_with_a_stripped_environment_and_not_for_long() {
    let place = Place::new(&[("package.json", "{}"), ("package-lock.json", "")]);
    program(&place.at("bin/node"), "echo \"v1.2.3$NODE_OPTIONS\"");
    assert_eq!(place.slice("node_build_system")["node_version"]["local"], "1.2.3");
    program(&place.at("bin/node"), "echo v1.2.3; /bin/sleep 600");
    assert_eq!(warnings(&place.slice("node_build_system")), ["node.local_unknown"]);
}

#[test]
fn native_modules_come_from_the_catalog_and_from_the_scan() {
    let catalog = [
        "argon2",
        "bcrypt",
        "better-sqlite3",
        "bufferutil",
        "canvas",
        "keytar",
        "node-pty",
        "node-rdkafka",
        "sharp",
        "utf-8-validate",
    ];
    let mut declared: serde_json::Map<_, _> =
        catalog.iter().chain(&["own", "gyp", "plain"]).map(|name| ((*name).to_owned(), "*".into())).collect();
    declared.insert("alias".into(), "npm:sqlite3@5".into());
    let place = Place::new(&[
        ("package.json", &json!({"name": "a", "dependencies": declared}).to_string()),
        ("node_modules/own/package.json", r#"{"name":"own","version":"1.0.0"}"#),
        ("node_modules/gyp/package.json", r#"{"name":"gyp","version":"1.0.0"}"#),
        ("node_modules/gyp/binding.gyp", "{}"),
        ("node_modules/plain/package.json", r#"{"name":"plain","version":"1.0.0"}"#),
    ]);
    write(&place.at("repo/node_modules/own/a.node"), ADDON.elf());
    let slice = place.slice("node_manifest");
    let modules = slice["native_modules"].as_array().unwrap();
    let names = |known: bool| {
        modules
            .iter()
            .filter(|module| module["in_catalog"] == known)
            .map(|module| module["name"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(true), [&catalog[..9], &["sqlite3", "utf-8-validate"]].concat());
    assert_eq!(names(false), ["gyp", "own"]);
    let keytar = &modules.iter().find(|module| module["name"] == "keytar").unwrap()["system_packages"];
    assert_eq!(keytar["build"]["debian"], json!(["python3", "make", "g++", "pkg-config", "libsecret-1-dev"]));
    assert_eq!(warnings(&slice), ["lockfile.dependency_not_locked"]);
}

#[test]
fn ignored_and_installed_files_are_not_the_repositorys() {
    let place = Place::new(&[
        (".gitignore", "dist/\n*.gen.ts\ncoverage"),
        ("package.json", r#"{"name":"a","workspaces":["p/*"]}"#),
        ("nx.json", "{}"),
        ("p/b/package.json", r#"{"name":"b"}"#),
        ("p/b/.gitignore", "!kept.gen.ts"),
        ("p/b/kept.gen.ts", ""),
        ("p/b/other.gen.ts", ""),
        ("dist/package.json", r#"{"name":"copy","version":"1.0.0","dependencies":{"koa":"2"}}"#),
        ("dist/a.test.js", ""),
        ("test/fixtures/Jenkinsfile", ""),
        ("node_modules/x/Dockerfile", "FROM x"),
        ("coverage/lcov.info", "SF:/hunter2/a.js\nLF:2\nLH:1\nend_of_record\n"),
    ]);
    let slice = place.slice("language_detection");
    assert_eq!(
        slice["languages"],
        json!([{"name": "JSON", "files": 3}, {"name": "Groovy", "files": 1}, {"name": "TypeScript", "files": 1}])
    );
    assert_eq!(place.stored("ci")["pipelines"], json!([]));
    assert_eq!(
        (&slice["frameworks"], &slice["monorepo"]),
        (&json!([]), &json!({"tools": ["workspaces", "nx"], "workspaces": ["p/b"]}))
    );
    assert_eq!(
        (&place.stored("test_inventory")["test_files"], &place.stored("deployment")["dockerfiles"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(place.stored("test_inventory")["coverage"]["lines"], json!({"found": 2, "hit": 1}));
}

#[test]
fn a_test_goes_by_name_or_by_folder_as_its_framework_does() {
    let tests = |framework: &str| {
        let manifest = json!({"name": "a", "devDependencies": {framework: "*"}}).to_string();
        let files = [
            "test/a.test.js",
            "test/b.js",
            "test/fixtures/c.js",
            "src/__tests__/d.js",
            "src/latest.js",
            "cypress/e2e/e.cy.ts",
        ];
        let slice = Place::new(&[&files.map(|file| (file, ""))[..], &[("package.json", &manifest)]].concat())
            .slice("test_inventory");
        let names = slice["test_files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file.as_str().unwrap().rsplit('/').next().unwrap());
        [slice["frameworks"][0]["name"].as_str().unwrap()].into_iter().chain(names).map(str::to_owned).collect()
    };
    table(
        &[
            ("cypress", &["cypress", "e.cy.ts", "d.js", "a.test.js"]),
            ("tap", &["tap", "e.cy.ts", "d.js", "a.test.js", "b.js"]),
        ],
        tests,
    );
}

#[test]
fn a_workflow_is_followed_into_local_actions_and_says_what_it_cannot_read() {
    let place = Place::new(&[
        (
            ".github/workflows/a.yml",
            "on: push\njobs:\n  env:\n    env: {run: npm test}\n    steps:\n      - uses: ./.github/actions/check\n      - run: echo secrets.PROSE ${{ secrets['B'] }}\n  far:\n    uses: org/repo/.github/workflows/b.yml@v1",
        ),
        (".github/actions/check/action.yml", "runs:\n  steps:\n    - run: npx eslint \\\n        src"),
        (".github/workflows/old/b.yml", "on: push\njobs: {a: {steps: [{run: npm test}]}}"),
    ]);
    let slice = place.slice("ci");
    assert_eq!(
        json!([slice["lint_commands"], slice["test_commands"], slice["secrets"], warnings(&slice)]),
        json!([["npx eslint \\ src"], [], ["B"], ["ci.include_unread"]])
    );
}

#[test]
fn a_misspelt_or_misshapen_document_gets_a_warning() {
    let pod = |spec: &str| format!("apiVersion: v1\nkind: Pod\nspec: {spec}");
    for (probe, file, text) in [
        ("ci", ".github/workflows/a.yml", "on: push\nJobs: {}".to_owned()),
        ("ci", ".github/workflows/a.yml", "on: push\njobs: {a: {steps: [{Run: npm test}]}}".to_owned()),
        ("ci", ".github/workflows/a.yml", String::new()),
        ("deployment", "values.yaml", "replicaCount: three".to_owned()),
        ("deployment", "values.yaml", "image: {Tag: 1}".to_owned()),
        ("deployment", "a.yaml", pod("{containers: [{securityContext: {privileged: maybe}}]}")),
        ("deployment", "a.yaml", pod("{containers: [{ports: [{containerPort: 70000}]}]}")),
        ("deployment", "a.yaml", pod("{containers: {name: a}}")),
        ("node_build_system", "tsconfig.json", r#"{"compilerOptions":{"strict":"true"}}"#.to_owned()),
        ("node_build_system", "tsconfig.json", r#"{"compileroptions":{}}"#.to_owned()),
    ] {
        let slice = Place::new(&[("package.json", "{}"), ("package-lock.json", ""), (file, &text)]).slice(probe);
        assert!(
            warnings(&slice).contains(&"document.unexpected_shape") && slice["confidence"] == "medium",
            "{text}\n{slice:#}"
        );
    }
}

#[test]
fn an_image_is_built_by_compose_and_by_actions_and_a_doubt_lowers_the_confidence() {
    let forms: &[(&str, &[&str])] = &[
        ("run: docker compose up --build -d", &["true high"]),
        ("run: docker compose up -d", &["true high"]),
        ("run: docker compose up --no-build", &["false high"]),
        ("uses: elgohr/Publish-Docker-Github-Action@v5", &["true high"]),
        ("uses: someone/push-container@v1", &["false medium"]),
        ("run: ./scripts/release.sh", &["false medium"]),
        ("uses: docker/setup-buildx-action@v3", &["false high"]),
    ];
    crate::kit::table(forms, |step| {
        let workflow = format!("on: push\njobs:\n  a:\n    steps:\n      - {step}\n");
        let files = [
            (".github/workflows/a.yml", &*workflow),
            ("compose.yaml", "services:\n  app:\n    build: .\n"),
            ("Dockerfile", "FROM a"),
        ];
        vec![crate::describe::row(&Place::new(&files).slice("ci"), "builds_image confidence")]
    });
}

#[test]
fn compose_files_platforms_and_process_lists_are_deployment() {
    let compose = "services:\n  app:\n    build: { dockerfile: a }\n    ports: ['80:3000', { target: 9, published: 8 }]\n    environment: [TOKEN=sesame]\n    depends_on: { db: {} }\n  db:\n    image: postgres:17\n";
    let slice = Place::new(&[
        ("docker-compose.prod.yml", compose),
        ("Procfile", "web: node server.js\n"),
        ("netlify.toml", "[build]\ncommand = \"npm run build\"\npublish = \"dist\"\n"),
        ("ecosystem.config.js", "module.exports = { apps: [{ name: 'api', script: './a.js' }, { script: 'b.js' }] }"),
        ("ecosystem.config.json", r#"{"apps":[{"name":"job","script":"c.js"}]}"#),
    ])
    .slice("deployment");
    let rows = crate::describe::rows;
    assert_eq!(
        rows(&slice["compose"][0]["services"], "name image build ports variables depends_on"),
        [r#"app null . ["80:3000","8:9"] ["TOKEN"] ["db"]"#, "db postgres:17 null [] [] []"]
    );
    assert_eq!(
        rows(
            &slice["platforms"],
            "name build_command publish processes/0/name processes/0/command processes/1/command"
        ),
        [
            "netlify npm run build dist",
            "procfile null null web node server.js",
            "pm2 null null api ./a.js b.js",
            "pm2 null null job c.js"
        ]
    );
}

#[test]
fn a_framework_is_one_that_the_project_runs_on() {
    let forms: &[(&str, &[&str])] = &[
        (r#"{"bin":"a.js","devDependencies":{"express":"4"}}"#, &[]),
        (r#"{"dependencies":{"expo":"52","react-native":"0.76"}}"#, &["expo", "react-native"]),
        (r#"{"devDependencies":{"nuxt":"3"},"scripts":{"build":"nuxt build"}}"#, &["nuxt"]),
    ];
    crate::kit::table(forms, |manifest| {
        crate::describe::rows(
            &Place::new(&[("package.json", manifest)]).slice("language_detection")["frameworks"],
            "name",
        )
    });
}
