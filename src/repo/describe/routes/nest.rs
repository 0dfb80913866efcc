//! Reads the routes of NestJS from the decorators of controllers and their methods.
//!
//! A path is made of the global prefix, the version, the path of the module, that of the controller, and that of the method.

use std::collections::BTreeMap;

use super::{Framework, METHODS, Origin, Reader, Route, joined};
use crate::js::ir::{Kind, NodeId, Parameter};
use crate::repo::describe::program::{Handlers, NodeRef, Object, Program, Value};
use crate::repo::describe::refusal::number;

/// A decorator of NestJS, with its name in lower case. `Sse` counts as `get`.
struct Decorator {
    name: String,
    call: NodeRef,
}

/// What the program's start says about all routes.
#[derive(Default)]
struct Application {
    prefix: String,
    /// The paths that do not get the prefix, each with its method if it is excluded for only one.
    excluded: Vec<(String, Option<String>)>,
    /// What stands before a version, if versions are a part of the path.
    version_prefix: Option<String>,
    default_versions: Vec<Value>,
    /// The path that `RouterModule` gives to each controller.
    module_paths: BTreeMap<NodeRef, String>,
    /// The global guards, pipes, interceptors and filters.
    shared: Handlers,
}

/// Returns the decorators of NestJS among some nodes.
fn decorators(program: &Program, owner: NodeRef, nodes: impl Iterator<Item = NodeId>) -> Vec<Decorator> {
    let named = |id: NodeId| {
        let Kind::Decorator(call) = *program.kind(owner.to(id)) else { return None };
        let callees = program.callees(owner.to(call), &None).0;
        let name =
            callees.iter().filter_map(Value::external).find(|callee| callee.package() == "@nestjs/common")?.method()?;
        Some(Decorator { name: if name == "Sse" { "get".into() } else { name.to_lowercase() }, call: owner.to(call) })
    };
    nodes.filter_map(named).collect()
}

/// Returns what `ConfigService.get('app.prefix')` gives, from the factories of the configuration and the call's own
/// default. Any other value stays as it is.
fn configured(program: &Program, value: Value) -> Vec<Value> {
    let from_nest = value.external().filter(|outside| outside.package().starts_with("@nestjs/"));
    let Some(("get" | "getOrThrow", read)) = from_nest.and_then(|outside| outside.calls().next_back()) else {
        return vec![value];
    };
    let Some(key) = program.texts(&program.argument_values(read, 0)).pop() else { return vec![value] };
    let mut found: Vec<_> =
        program.argument_values(read, 1).into_iter().filter(|default| default.text().is_some()).collect();
    for (call, callee) in program.external_calls.iter().filter(|(_, callee)| callee.package() == "@nestjs/config") {
        let first = program.argument_values(*call, 0);
        let (factories, rest) = match callee.method() {
            Some("registerAs") => {
                let rest = program.texts(&first).pop().and_then(|name| key.strip_prefix(&format!("{name}.")));
                (program.argument_values(*call, 1), rest)
            }
            Some("forRoot") => (program.flatten(program.option(&first, "load")), Some(&*key)),
            _ => continue,
        };
        let Some(rest) = rest else { continue };
        let objects = program.functions(&factories).into_iter().flat_map(|factory| program.returned(factory, &None));
        found.extend(rest.split('.').fold(objects.collect(), |objects: Vec<_>, name| program.option(&objects, name)));
    }
    if found.is_empty() { vec![value] } else { found }
}

/// Returns the paths that a call is given, directly or as `{ path }`. Without any, it returns the empty path.
fn given_paths(reader: Reader, call: NodeRef) -> Vec<String> {
    let program = reader.program;
    let mut values = program.argument_values(call, 0);
    if values.iter().filter_map(Value::literal).any(|at| matches!(program.kind(at), Kind::Object(_))) {
        values = program.option(&values, "path");
    }
    let values = values.into_iter().flat_map(|value| configured(program, value)).collect();
    let paths = reader.paths_among(values, program.arguments(call).first().copied().unwrap_or(call));
    if paths.is_empty() { vec![String::new()] } else { paths }
}

/// Returns the parts of a request that a handler takes through decorators such as `Query('page')`.
fn inputs(program: &Program, handler: NodeRef) -> Vec<(Origin, String, NodeRef)> {
    let params = program.ir(handler).function(handler.id).into_iter().flat_map(|function| &function.signature);
    let input = |Decorator { name, call }| {
        let origins =
            [("param", Origin::Path), ("query", Origin::Query), ("body", Origin::Body), ("headers", Origin::Header)];
        let field = program.arguments(call).first().and_then(|&first| program.text(first));
        Some((origins.into_iter().find(|(word, _)| *word == name)?.1, field.unwrap_or_else(|| "*".into()), call))
    };
    params.flat_map(|param| decorators(program, handler, param.decorators.iter().copied())).filter_map(input).collect()
}

/// Returns the code of a handler, with the guards, pipes and types that decide what it accepts.
fn code_of(program: &Program, class: NodeRef, member: NodeId, handler: NodeRef) -> Handlers {
    let (ir, mut code) = (program.ir(class), program.handlers(&program.values(handler)));
    let parameters = ir.function(handler.id).into_iter().flat_map(|function| &function.signature);
    let of_parameters = parameters.clone().flat_map(|parameter| parameter.decorators.iter().copied());
    let decorating: Vec<_> = ir.children(class.id).chain(ir.children(member)).chain(of_parameters).collect();
    for Decorator { call, .. } in decorators(program, class, decorating.iter().copied()) {
        let given = program.arguments(call).into_iter().flat_map(|argument| program.values(argument));
        let as_instance = |value: Value| value.literal().map_or(value, |class| Object::Instance(class).into());
        let instances: Vec<_> = given.map(as_instance).collect();
        for method in ["canActivate", "transform"] {
            code.helpers.extend(program.functions(&program.option(&instances, method)));
        }
    }
    let settings = decorating.into_iter().filter(|&id| matches!(ir.kind(id), Kind::Decorator(_)));
    code.settings.extend(settings.chain(parameters.filter_map(|parameter| parameter.ty)).map(|id| class.to(id)));
    code
}

/// Returns the parameter of a handler that `Res()` fills with the response.
pub(super) fn response_parameter(program: &Program, handler: NodeRef) -> Option<NodeId> {
    let is_response = |parameter: &&Parameter| {
        let own = decorators(program, handler, parameter.decorators.iter().copied());
        own.iter().any(|decorator| matches!(&*decorator.name, "res" | "response"))
    };
    Some(program.ir(handler).function(handler.id)?.signature.iter().find(is_response)?.node)
}

/// Returns the last name of a constant from a package, such as `URI` in `VersioningType.URI`.
fn constant_name(values: &[Value]) -> Option<&str> {
    values.first()?.external()?.method()
}

/// Returns whether a path fits one that is excluded from the prefix, which may end in a wildcard.
fn is_excluded(path: &str, excluded: &str) -> bool {
    match excluded.find(['*', '(', '{']) {
        Some(wildcard) => format!("{path}/").starts_with(&excluded[..wildcard]),
        None => {
            let fits = |(own, other): (&str, &str)| own == other || other.starts_with(':');
            path.split('/').count() == excluded.split('/').count() && path.split('/').zip(excluded.split('/')).all(fits)
        }
    }
}

impl Application {
    fn read(reader: Reader) -> Self {
        let (program, mut application) = (reader.program, Self::default());
        for &(call, ref callee) in
            program.external_calls.iter().filter(|(_, callee)| callee.package().starts_with("@nestjs/"))
        {
            let method = callee.method().unwrap_or_default();
            let is_decorator = matches!(program.ir(call).parent(call.id), Some((_, Kind::Decorator(_))));
            match method {
                "setGlobalPrefix" => application.read_prefix(reader, call),
                "enableVersioning" => application.read_versioning(reader, call),
                "register" if callee.dotted().ends_with("RouterModule.register") => {
                    application.read_module_paths(reader, call, program.argument_values(call, 0), "", 0);
                }
                _ if method.starts_with("useGlobal") => application.shared.settings.extend(program.arguments(call)),
                _ if !is_decorator
                    && method.starts_with(char::is_uppercase)
                    && METHODS.contains(&&*method.to_lowercase()) =>
                {
                    reader.gap(call, format!("{method} is not used as a decorator here, so its route is not read"));
                }
                _ => {}
            }
        }
        // A module adds a global guard with `{ provide: APP_GUARD, useClass }`, and middleware with `apply(…).forRoutes(…)`.
        for (at, kind) in program.nodes() {
            let ir = program.ir(at);
            let token = if let Kind::Object(properties) = *kind { ir.prop(properties, "provide") } else { None };
            let is_global = token.and_then(|token| ir.last_name(token)).is_some_and(|name| name.starts_with("APP_"));
            if is_global || matches!(ir.method_call(at.id), Some((_, "forRoutes", _))) {
                application.shared.settings.push(at);
            }
        }
        application
    }

    fn read_prefix(&mut self, reader: Reader, call: NodeRef) {
        let program = reader.program;
        self.prefix = given_paths(reader, call).pop().unwrap_or_default();
        for entry in program.flatten(program.option(&program.argument_values(call, 1), "exclude")) {
            let entry = [entry];
            let method = program.option(&entry, "method");
            let method = constant_name(&method).filter(|method| *method != "ALL").map(str::to_lowercase);
            let paths = if entry[0].literal().is_some() { program.option(&entry, "path") } else { entry.to_vec() };
            self.excluded.extend(reader.paths_among(paths, call).iter().map(|path| (joined("", path), method.clone())));
        }
    }

    fn read_versioning(&mut self, reader: Reader, call: NodeRef) {
        let (program, options) = (reader.program, reader.program.argument_values(call, 0));
        let kind = program.option(&options, "type");
        if options.iter().chain(&kind).any(Value::is_unknown) {
            reader.gap(call, "how versions change paths is computed");
        } else if constant_name(&kind).is_none_or(|kind| kind == "URI") {
            self.default_versions = program.option(&options, "defaultVersion");
            self.version_prefix = Some(match &program.option(&options, "prefix")[..] {
                [] => "v".to_owned(),
                [Value::Bool(false)] => String::new(),
                prefix => reader.paths_among(prefix.to_vec(), call).pop().unwrap_or_default(),
            });
        }
    }

    /// Reads a list of `{ path, module, children }`, in which a child may also be a module itself. `depth` ends a cycle.
    fn read_module_paths(&mut self, reader: Reader, call: NodeRef, entries: Vec<Value>, prefix: &str, depth: usize) {
        let program = reader.program;
        for entry in program.flatten(entries) {
            let entry = [entry];
            if entry[0].literal().is_none() || depth > 4 {
                reader.gap(call, "the path of a module is computed");
                continue;
            }
            let own = reader.paths_among(program.option(&entry, "path"), call).pop();
            let path = joined(prefix, own.as_deref().unwrap_or_default());
            for module in program.option(&entry, "module").iter().chain(&entry).filter_map(Value::literal) {
                for Decorator { call, .. } in decorators(program, module, program.ir(module).children(module.id)) {
                    let controllers = program.flatten(program.option(&program.argument_values(call, 0), "controllers"));
                    self.module_paths
                        .extend(controllers.iter().filter_map(Value::literal).map(|class| (class, path.clone())));
                }
            }
            self.read_module_paths(reader, call, program.option(&entry, "children"), &path, depth + 1);
        }
    }

    /// Returns the segment that each of some versions adds to a path.
    fn version_segments(&self, reader: Reader, call: NodeRef, versions: Vec<Value>) -> Vec<String> {
        let Some(prefix) = &self.version_prefix else { return vec![String::new()] };
        let mut all = Vec::new();
        for version in
            reader.program.flatten(if versions.is_empty() { self.default_versions.clone() } else { versions })
        {
            if version.external().and_then(|outside| outside.method()) == Some("VERSION_NEUTRAL") {
                all.push(String::new());
            } else {
                let names = reader.paths_among(configured(reader.program, version), call);
                all.extend(names.into_iter().map(|name| format!("{prefix}{name}")));
            }
        }
        if all.is_empty() { vec![String::new()] } else { all }
    }

    /// Returns the routes that one member of a class has. `controller` is the call of the class's decorator.
    fn of_member(&self, reader: Reader, class: NodeRef, controller: Option<NodeRef>, member: NodeId) -> Vec<Route> {
        let (program, ir) = (reader.program, reader.program.ir(class));
        let Some(handler) = ir.property(member).map(|(_, value, _)| class.to(value)) else { return Vec::new() };
        let own = decorators(program, class, ir.children(member));
        let named =
            |wanted: &str| own.iter().find(|decorator| decorator.name == wanted).map(|decorator| decorator.call);
        let mut all = Vec::new();
        for Decorator { name: method, call } in own.iter().filter(|decorator| METHODS.contains(&&*decorator.name)) {
            let Some(controller) = controller else {
                reader.gap(*call, "the class of this route is no controller itself, so its path is not known");
                continue;
            };
            let code = code_of(program, class, member, handler);
            let stated = |name, index| named(name).map(|call| program.arguments(call).get(index).copied());
            let status = match (stated("redirect", 1), stated("httpcode", 0)) {
                (Some(None), _) => Some(302),
                (Some(Some(status)), _) | (_, Some(Some(status))) => {
                    number(program, status).map(|status| status as i64)
                }
                _ => Some(if method == "post" { 201 } else { 200 }),
            };
            let versions = match named("version") {
                Some(version) => program.argument_values(version, 0),
                None => program.option(&program.argument_values(controller, 0), "version"),
            };
            let module_path = self.module_paths.get(&class).map_or("", String::as_str);
            for outer in given_paths(reader, controller) {
                for bare in given_paths(reader, *call).iter().map(|path| joined(&joined(module_path, &outer), path)) {
                    let has_prefix = !self.excluded.iter().any(|(excluded, only)| {
                        is_excluded(&bare, excluded) && only.as_ref().is_none_or(|only| only == method)
                    });
                    for version in self.version_segments(reader, *call, versions.clone()) {
                        let path = joined(&joined(if has_prefix { &self.prefix } else { "" }, &version), &bare);
                        all.push(Route {
                            inputs: inputs(program, handler),
                            shared: self.shared.clone(),
                            status,
                            bare_path: Some(bare.clone()),
                            ..reader.route(Framework::Nest, method, path, *call, &code)
                        });
                    }
                }
            }
        }
        all
    }
}

/// Returns the routes of every controller.
pub(super) fn all(reader: Reader) -> Vec<Route> {
    let (program, application) = (reader.program, Application::read(reader));
    let mut all = Vec::new();
    for (class, kind) in program.nodes() {
        let (&Kind::Class(id), ir) = (kind, program.ir(class)) else { continue };
        let own = decorators(program, class, ir.children(class.id));
        let controller = own.iter().find(|decorator| decorator.name == "controller").map(|decorator| decorator.call);
        all.extend(
            ir[ir[id].members].iter().flat_map(|&member| application.of_member(reader, class, controller, member)),
        );
    }
    all
}
