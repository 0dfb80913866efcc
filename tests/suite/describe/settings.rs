//! Variables in schemas, and the names that only look like credentials.

use super::{describe, rows};
use crate::kit::table;

#[test]
fn a_schema_of_the_environment_names_its_variables() {
    let both = &["DB_URL", "PORT [3000]"];
    let forms: &[(&str, &[&str])] = &[
        (
            "import { z } from 'zod'; z.object({ PORT: z.coerce.number().default(3000), DB_URL: z.string() }).parse(process.env)",
            both,
        ),
        (
            "import * as z from 'zod/v4'; const base = z.object({ DB_URL: z.url() }); base.extend({ PORT: z.number().default(3000) }).safeParse({ ...process.env })",
            both,
        ),
        (
            "const Joi = require('joi'); Joi.object().keys({ PORT: Joi.number().default(3000), DB_URL: Joi.string() }).unknown().prefs({}).validate(process.env)",
            both,
        ),
        (
            "import { ConfigModule } from '@nestjs/config'; import Joi from 'joi'; ConfigModule.forRoot({ validationSchema: Joi.object({ PORT: Joi.number().default(3000), DB_URL: Joi.string() }) })",
            both,
        ),
        (
            "import { cleanEnv, port, str } from 'envalid'; cleanEnv(process.env, { PORT: port({ default: 3000 }), DB_URL: str() })",
            both,
        ),
        ("import { z } from 'zod'; z.object({ title: z.string() }).parse(body)", &[]),
    ];
    table(forms, |code| {
        let described = describe(&[("a.ts", code)]);
        assert_eq!(described.gaps("unknown-variable"), [""; 0], "{code}");
        described.interfaces("variables", "name defaults")
    });
    let described = describe(&[
        (
            "config.js",
            "const { z } = require('zod');\nexports.settings = z.object({ PORT: z.string() }).parse(process.env)",
        ),
        ("a.js", "require('express')().get('/', (q, r) => r.send(require('./config').settings.PORT))"),
        ("prisma/schema.prisma", "datasource db {\n  url = env(\"DATABASE_URL\")\n  // shadow = env(\"OLD\")\n}"),
    ]);
    assert_eq!(
        described.interfaces("variables", "name readAt/0/file readAt/0/line"),
        ["DATABASE_URL prisma/schema.prisma 2", "PORT a.js 1"]
    );
    assert_eq!(rows(&described.behavior("GET /")["inputs"], "from name"), ["variable PORT"]);
}

#[test]
fn the_default_of_a_credential_in_a_schema_is_withheld() {
    let code = "z.object({ JWT_SECRET: z.string().default('sesame-1').min(3) }); cleanEnv(env, { API_KEY: str({ default: 'sesame-2' }) })";
    assert!(!describe(&[("a.js", code)]).text().contains("sesame"));
}

#[test]
fn a_folder_a_message_and_a_permission_are_no_credentials() {
    let described = describe(&[
        (
            "a.js",
            "use(process.env.PWD, process.env.DB_PWD, process.env.SORT_KEY, { 'email or password': ['is invalid'] })",
        ),
        (".github/workflows/a.yml", "permissions:\n  id-token: write\njobs:\n  a:\n    secrets: inherit\n"),
    ]);
    assert_eq!(rows(&described.part("architecture")["credentials"], "name"), ["DB_PWD"]);
    assert_eq!(described.gaps("withheld-credential"), [""; 0]);
}

#[test]
fn every_import_of_the_promises_of_fs_writes_files() {
    for import in [
        "import fs from 'node:fs/promises'",
        "import * as fs from 'fs/promises'",
        "import { promises as fs } from 'fs'",
        "const { default: fs } = await import('fs/promises')",
    ] {
        assert_eq!(
            describe(&[("a.mjs", &format!("{import}; fs.writeFile('out.txt', '')"))])
                .interfaces("writtenFiles", "path"),
            ["out.txt"],
            "{import}"
        );
    }
}
