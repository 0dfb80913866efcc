//! Routes: their paths, the code behind their handlers, the tests that request them, and their OpenAPI file.

use serde_json::json;

use super::{describe, describe_with, row, rows};
use crate::kit::{on_disk, table, write};

#[test]
fn routes_have_the_prefixes_that_they_are_mounted_under() {
    let forms: &[(&str, &[&str])] = &[
        (
            "const app = require('express')(); app.get('env'); app.use('/v1', log, require('./b')); app.route('/r').get(f).put(f); function f() {}",
            &["GET /r", "PUT /r", "DELETE /v1/users/:id"],
        ),
        ("import express from 'express'; const add = (app) => app.post(['/a', `/${'b'}`], () => {}); add(express())", &["POST /a", "POST /b", "DELETE /users/:id"]),
        (
            "const app = require('fastify')(); app.register(async (api) => {
               api.route({ method: ['GET', 'HEAD'], url: '/a', handler(request) { request.headers.get('x', 1) } });
               api.register(require('fastify-plugin')(async (it) => it.put('/b', () => {})), { prefix: '/no' }) }, { prefix: '/api' })",
            &["GET /api/a", "HEAD /api/a", "PUT /api/b", "DELETE /users/:id"],
        ),
        (
            "import { Controller, Get, Post } from '@nestjs/common'; import { NestFactory } from '@nestjs/core';
             (await NestFactory.create()).setGlobalPrefix('api'); @Controller('cats') class C { @Get(':id') a() {} @Post() b() {} c() {} }",
            &["POST /api/cats", "GET /api/cats/:id", "DELETE /users/:id"],
        ),
        (
            "const app = require('express')(), other = require('express').Router().get('/', f); function f() {}
             [{ at: '/a', router: require('./b') }, { at: '/b', router: other }].forEach((row) => app.use(row.at, row.router));
             for (const [method, path] of Object.entries({ get: '/c', put: '/d' })) app[method](path, f); app.use('/health', f).use(f, f)",
            &["DELETE /a/users/:id", "GET /b", "GET /c", "PUT /d", "USE /health"],
        ),
        ("const app = new Map(); cache.get('/a', () => {}); require('axios').get('/b', {})", &["DELETE /users/:id"]),
    ];
    let router = "module.exports = require('express').Router().delete('/users/:id', (q, r) => r.end())";
    table(forms, |code| describe(&[("a.ts", code), ("b.js", router)]).interfaces("routes", "method path"));
    assert_eq!(describe(&[("b.js", router)]).gaps("unknown-route"), ["b.js 1"]);
}

#[test]
fn a_route_has_its_inputs_refusals_and_responses() {
    let code = "require('express')().post('/a/:id', (req, res, next) => {
        const { page = 1 } = req.query;
        if (req.body.name.length > 80) return res.status(422).json({ error: 'long' });
        if (!req.get('x-key')) return next(new Error('who'));
        res.status(201).json({ ok: true }) })";
    let route = describe(&[("a.js", code)]).behavior("POST /a/:id");
    assert_eq!(rows(&route["inputs"], "from name default"), ["path id", "query page 1", "body name", "header x-key"]);
    assert_eq!(rows(&route["refusals"], "kind code message line"), ["status 422 3", "reject who 4"]);
    assert_eq!(rows(&route["outputs"], "kind status schema/required"), [r#"response 201 ["ok"]"#]);
    assert_eq!(rows(&route["limits"], "value quote/text"), ["80 req.body.name.length > 80"]);
}

/// Returns an Express app in which two routes share `wrap`.
fn wrapped(wrap: &str) -> String {
    format!(
        "const app = require('express')(); {wrap};
         const h = wrap(async (q, r) => r.status(201).json({{ a: q.query.a }})); app.post('/a', h);
         app.get('/b', wrap(async (q, r, n) => {{ if (q.query.b) return n(new Error('no')); r.status(202).json([]) }}))"
    )
}

#[test]
fn a_handler_is_followed_through_any_wrapper() {
    for wrap in [
        "const wrap = (fn) => (q, r, n) => Promise.resolve(fn(q, r, n)).catch(n)",
        "const wrap = require('express-async-handler')",
        "const wrap = (fn) => require('express-async-handler')(fn)",
        "const wrap = require('some-package').guard",
        "function wrap(fn) { return function (...args) { return fn.apply(this, args) } }",
        "const inner = (fn) => async (q, r, n) => { try { await fn(q, r, n) } catch (e) { n(e) } }, wrap = (fn) => [inner(inner(fn))]",
        "const wrap = (...all) => async (q, r, n) => { for (const fn of all) await fn(q, r, n) }",
    ] {
        let codebase = on_disk(&[("a.js", &wrapped(wrap))]);
        let first = describe_with(codebase.path(), &[], &[]);
        let facts = |name| {
            let route = first.behavior(name);
            [rows(&route["inputs"], "name"), rows(&route["outputs"], "status"), rows(&route["refusals"], "message")]
                .concat()
                .join(" ")
        };
        assert_eq!(
            [facts("POST /a").trim(), facts("GET /b").trim()].map(|facts| facts.replace("  ", " ")),
            ["a 201", "b 202 no"],
            "{wrap}"
        );
        write(&codebase.path().join("a.js"), wrapped(wrap).replace("201", "200"));
        let drift = describe_with(codebase.path(), &["--previous", first.path("record.json").to_str().unwrap()], &[]);
        assert_eq!(rows(&drift.part("behaviors")["behaviors"], "anchor/name"), ["POST /a"], "{wrap}");
    }
}

#[test]
fn a_response_has_the_default_status_unless_one_is_computed() {
    let forms: &[(&str, &[&str])] = &[
        ("r.json({})", &["response 200"]),
        ("if (q.a) r.status(400); else db.get(() => r.json({}))", &["response 200"]),
        ("r.status(q.a).json({})", &["response"]),
        ("r.statusCode = q.a; r.end()", &["response"]),
        ("r.redirect('/')", &["response"]),
    ];
    table(forms, |body| {
        let code = format!("require('express')().get('/a', (q, r) => {{ {body} }})");
        rows(&describe(&[("a.js", &code)]).behavior("GET /a")["outputs"], "kind status")
    });
}

#[test]
fn a_handler_that_cannot_be_followed_is_a_gap() {
    let forms: &[(&str, &[&str])] = &[
        ("wrap(table[process.env.A])", &["a.js 2"]),
        ("wrap(require('other').serve)", &["a.js 2"]),
        ("(q, r, n) => n(), require('other').serve", &["a.js 2"]),
        ("table[process.env.A], (q, r) => r.end()", &["a.js 2"]),
        ("(q, r) => table[q.query.a](q, r)", &["a.js 2"]),
        ("require('cors')(), wrap((q, r) => r.end())", &[]),
    ];
    table(forms, |handlers| {
        let code = format!(
            "const table = {{}}, wrap = (fn) => (q, r, n) => fn(q, r, n);\nrequire('express')().get('/a', {handlers})"
        );
        describe(&[("a.js", &code)]).gaps("unknown-route")
    });
}

#[test]
fn an_error_that_goes_to_next_is_a_refusal_with_its_status() {
    let service = "const status = require('http-status'); class ApiError extends Error {}
        exports.find = async () => { throw new ApiError(status.NOT_FOUND, 'no such book') }";
    let forms: &[(&str, &[&str])] = &[
        ("try { r.json(await find()) } catch (e) { n(e) }", &["reject", "throw 404 no such book"]),
        ("try { r.json(await find()) } catch (e) { r.end() }", &[]),
        ("find().then((book) => r.json(book)).catch(n)", &["throw 404 no such book"]),
        ("class Gone extends Error { status = 410 } throw new Gone()", &["throw 410"]),
        ("class Gone extends Base { constructor() { super(410) } } throw new Gone()", &["throw 410"]),
        ("r.statusCode = 418; r.end()", &["status 418"]),
        ("await find().catch(() => {})", &[]),
        ("db.get((error) => { if (error) n(require('http-errors')(502, 'down')) })", &["reject 502 down"]),
    ];
    table(forms, |body| {
        let code = format!(
            "const {{ find }} = require('./b'); require('express')().get('/a', async (q, r, n) => {{ {body} }})"
        );
        rows(&describe(&[("a.js", &code), ("b.js", service)]).behavior("GET /a")["refusals"], "kind code message")
    });
}

#[test]
fn drift_covers_what_middleware_is_given() {
    let app = "const schemas = require('./b'), app = require('express')(), validate = (schema) => (q, r, n) => n(schema.check(q));
        app.post('/a', validate(schemas.a), (q, r) => r.end()); app.post('/b', validate(schemas.b), (q, r) => r.end())";
    let schemas = "const Joi = require('joi');\nconst a = { body: Joi.string().max(8) };\nconst b = { body: Joi.number() };\nmodule.exports = { a, b }";
    let codebase = on_disk(&[("a.js", app), ("b.js", schemas)]);
    let first = describe_with(codebase.path(), &[], &[]);
    write(&codebase.path().join("b.js"), schemas.replace('8', "9"));
    let drift = describe_with(codebase.path(), &["--previous", first.path("record.json").to_str().unwrap()], &[]);
    assert_eq!(rows(&drift.part("behaviors")["behaviors"], "anchor/name"), ["POST /a", "a"]);
}

/// Returns the routes that drift when 409 becomes 410 in a codebase.
fn drifting(files: &[(&str, &str)]) -> Vec<String> {
    let codebase = on_disk(files);
    let first = describe_with(codebase.path(), &[], &[]);
    for (file, text) in files {
        write(&codebase.path().join(file), text.replace("409", "410"));
    }
    let drift = describe_with(codebase.path(), &["--previous", first.path("record.json").to_str().unwrap()], &[]);
    rows(&drift.part("behaviors")["behaviors"], "anchor/name").into_iter().filter(|name| name.contains(" /")).collect()
}

#[test]
fn drift_reaches_through_containers_and_unknown_receivers() {
    for receiver in ["require('tsyringe').container.resolve(Books)", "q.app.locals.books", "registry[q.query.kind]"] {
        let code = format!(
            "const app = require('express')(); class Books {{ lend(r) {{ r.status(409).end() }} }}
             app.get('/a', (q, r) => {receiver}.lend(r)); app.get('/b', (q, r) => r.end())"
        );
        assert_eq!(drifting(&[("a.js", &code)]), ["GET /a"], "{receiver}");
    }
    let middleware = "export function middleware() { return Response.json({}, { status: 409 }) }";
    let next = [
        ("package.json", r#"{"dependencies":{"next":"15"}}"#),
        ("middleware.ts", middleware),
        ("app/a/route.ts", "export const GET = () => {}"),
    ];
    assert_eq!(drifting(&next), ["GET /a"]);
}

#[test]
fn nest_has_the_statuses_of_its_decorators_and_drifts_with_what_it_is_given() {
    let app = |more: &str, method: &str| {
        format!(
            "import {{ Controller, Get, Param, Redirect, Res, UseGuards, HttpException }} from '@nestjs/common';
             class Other {{ canActivate() {{ this.use() }} transform() {{ this.use() }} load() {{ this.use() }} use() {{ throw new HttpException('no', 409) }} }}
             abstract class Store {{ abstract load(): void }} {more}
             @Controller() class C {{ constructor(private store: Store) {{}} @Get('a') {method} }}"
        )
    };
    for (more, method) in [
        ("", "a() { this.store.load() }"),
        ("consumer.apply(Other).forRoutes('*');", "a() {}"),
        ("", "a(@Param('id', Other) id) {}"),
    ] {
        assert_eq!(drifting(&[("a.ts", &app(more, method))]), ["GET /a"], "{more}{method}");
    }
    let forms: &[(&str, &[&str])] = &[
        ("@Redirect('/b', 301) a() {}", &["301"]),
        ("a(@Res() out) { out.status(206).json({}) }", &["206"]),
        ("@UseGuards(Other) a() {}", &["200", "409"]),
    ];
    table(forms, |method| {
        let route = describe(&[("a.ts", &app("", method))]).behavior("GET /a");
        [rows(&route["outputs"], "status"), rows(&route["refusals"], "code")].concat()
    });
}

#[test]
fn a_folder_of_plugins_is_read_where_only_the_fastify_command_starts_it() {
    let app = |options: &str| {
        format!(
            "module.exports = async function (fastify) {{\nfastify.register(require('@fastify/autoload'), {{ {options} }}) }}"
        )
    };
    let plugin = "module.exports = async (f) => f.get('/', async () => 'hi')";
    let routes = |options: &str| {
        let described = describe(&[("app.js", &app(options)), ("routes/root.js", plugin), ("routes/a/b/c.js", plugin)]);
        [described.interfaces("routes", "method path"), described.gaps("unknown-route")].concat()
    };
    let forms: &[(&str, &[&str])] = &[
        ("dir: require('path').join(__dirname, 'routes')", &["GET /", "GET /a/b"]),
        ("dir: `${__dirname}/routes`, maxDepth: 1", &["GET /"]),
        ("dir: __dirname + '/routes', dirNameRoutePrefix: false, options: { prefix: '/x' }", &["GET /x", "GET /x"]),
        ("dir: __dirname + '/routes', matchFilter: (path) => path.length > 9", &["GET /", "GET /a/b", "app.js 2"]),
        ("dir: process.env.DIR", &["app.js 2"]),
    ];
    table(forms, routes);
}

#[test]
fn a_prefix_of_nest_comes_from_its_configuration_and_tests_find_the_most_exact_route() {
    let main = "import { Controller, Get, NotFoundException } from '@nestjs/common'; import { NestFactory } from '@nestjs/core';
        import { ConfigService, registerAs } from '@nestjs/config';
        export default registerAs('app', () => ({ prefix: process.env.PREFIX || 'api' }));
        const app = await NestFactory.create(); app.setGlobalPrefix(app.get(ConfigService).getOrThrow('app.prefix', { infer: true }));
        app.enableVersioning();
        @Controller({ path: 'users', version: '1' }) class C {
          @Get('me') a() {}
          @Get(':id') b() { throw new NotFoundException() }
          @Get() c() {}
          @Get(':id/posts') d() {} }";
    let test = "it('a', () => request(url).get('/api/v1/users/me')); it('c', () => request(app).get('/users?page=1'));
        it('d', () => fetch(`${base}/api/v1/users/${id}/posts`, { method: 'GET' }))";
    let described = describe(&[("main.ts", main), ("test/users.e2e-spec.ts", test)]);
    assert_eq!(
        described.interfaces("routes", "path"),
        ["/api/v1/users", "/api/v1/users/:id", "/api/v1/users/:id/posts", "/api/v1/users/me"]
    );
    assert_eq!(described.gaps("no-test"), ["main.ts 8"]);
    assert_eq!(rows(&described.behavior("GET /api/v1/users/:id")["refusals"], "error code"), ["NotFoundException 404"]);
}

#[test]
fn the_routes_of_next_are_its_files() {
    let handler = "export async function GET() { return Response.json([]) }";
    let described = describe(&[
        ("package.json", r#"{"dependencies":{"next":"15"}}"#),
        ("next.config.mjs", "export default withPlugin({ basePath: '/shop' })"),
        ("src/app/(store)/api/books/[id]/route.ts", "import { NextResponse } from 'next/server'; const auth = (fn) => (request) => fn(request);
            export const PUT = auth(async (request) => { const { title } = await request.json();
              if (!title) return new Response('no', { status: 422 }); return NextResponse.json({ page: request.nextUrl.searchParams.get('page') }, { status: 202 }) })"),
        ("src/app/docs/[[...slug]]/route.ts", handler),
        ("src/app/_private/route.ts", handler),
        ("src/app/other.ts", handler),
        ("src/pages/api/old/index.js", "export default function handler(req, res) { res.status(203).json({}) }"),
        ("src/pages/about.js", "export default function Page() {}"),
    ]);
    assert_eq!(
        described.interfaces("routes", "method path"),
        ["PUT /shop/api/books/:id", "ALL /shop/api/old", "GET /shop/docs/:slug*"]
    );
    let put = described.behavior("PUT /shop/api/books/:id");
    assert_eq!(rows(&put["inputs"], "from name"), ["path id", "body title", "query page"]);
    assert_eq!([rows(&put["outputs"], "status"), rows(&put["refusals"], "code")], [["202"], ["422"]]);
    assert_eq!(rows(&described.behavior("ALL /shop/api/old")["outputs"], "status"), ["203"]);
}

#[test]
fn openapi_has_templates_and_says_what_it_leaves_out() {
    let code = r"const app = require('express')(), f = (q, r) => r.end();
        app.post('/a/:id(\\d+)', (q, r) => q.body.name ? r.status(201).json({ ok: true }) : r.sendStatus(400));
        app.get('/a/:name', f); app.get('/b/:page?', f); app.get('/c/*', f); app.get(/^\/d/, f); app.use('/e', f)";
    let api = describe(&[("a.js", code)]).part("openapi");
    assert_eq!(Vec::from_iter(api["paths"].as_object().unwrap().keys()), ["/a/{id}", "/b", "/b/{page}", "/c/{part1}"]);
    assert_eq!(api["x-omitted"].as_array().unwrap().len(), 2);
    let path = &api["paths"]["/a/{id}"];
    assert_eq!(row(path, "get/parameters/0/name post/responses/400/description"), "id Bad Request");
    assert_eq!(path["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"], json!({"name": {}}));
    assert_eq!(path["post"]["responses"]["201"]["content"]["application/json"]["schema"]["required"], json!(["ok"]));
}
