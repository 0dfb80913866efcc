//! Builds the global object and Node's modules from the models of the catalog.

use std::sync::{Arc, LazyLock};

use super::data::*;
use crate::catalog::{MODELS, Models};
use crate::js::summary::{self, HIDDEN, ModuleSummary, ObjectKind, PREFIX};
use crate::reach::answer::State;

static SUMMARY: LazyLock<Arc<ModuleSummary>> = LazyLock::new(|| {
    summary::summarise_models(&MODELS.script())
        .unwrap_or_else(|problem| panic!("a model is invalid: {}", problem.message))
        .into()
});

const NATIVES: [(&str, Native); 5] = [
    ("Function.prototype.apply", Native::Apply),
    ("Function.prototype.bind", Native::Bind),
    ("Function.prototype.call", Native::Call),
    ("node:module.createRequire", Native::CreateRequire),
    ("$require", Native::Require(None)),
];

impl Solver<'_> {
    pub fn build_host(&mut self) {
        self.add_fixed_tokens();
        self.add_module(usize::MAX, Some(SUMMARY.clone()), State::Called);
        // The top level of the models only holds their functions, so its steps are not run.
        let top_level = self.new_instance(MODELS_MODULE, 0, OUTSIDE.instance, Depth::default(), OUTSIDE);
        self.new_instances.clear();

        // All functions get their tokens first, because each may be the parent of other members, as `Object` is.
        let indices =
            (0..).zip(&SUMMARY.functions).skip(1).filter(|(_, function)| function.parent == 0).map(|(index, _)| index);
        let mut kinds: Vec<_> =
            NATIVES.iter().map(|&(name, native)| (name.to_owned(), TokenKind::Native(native))).collect();
        for (names, function) in MODELS.functions.keys().zip(indices) {
            kinds.extend(
                Models::expand(names)
                    .into_iter()
                    .map(|name| (name, TokenKind::Function { scope: top_level, function })),
            );
        }
        let tokens: Vec<_> = kinds.iter().map(|(name, kind)| self.add_host(name, *kind)).collect();
        for ((name, _), token) in kinds.iter().zip(tokens) {
            self.define_host(name, token);
        }
        for (names, value) in &MODELS.constants {
            let value = match value.as_str() {
                "string" => ANY_STRING,
                "number" => ANY_NUMBER,
                symbol => self.name(symbol),
            };
            for name in Models::expand(names) {
                self.define_host(&name, value);
            }
        }
        for (names, prototype) in &MODELS.prototypes {
            for name in Models::expand(names) {
                let (object, prototype, prototypes) =
                    (self.host_object(&name), self.host_object(prototype), self.new_set());
                self.add(prototypes, prototype);
                self[object].prototypes = prototypes;
            }
        }
        for (names, target) in &MODELS.aliases {
            for name in Models::expand(names) {
                let target = self.host_object(target);
                self.host.named.insert(name.clone(), target);
                self.define_host(&name, target);
            }
        }
        self.finish_host();
    }

    /// Adds the tokens that `data` has constants for, in their order.
    fn add_fixed_tokens(&mut self) {
        let keys = [[KeyKind::AnyString, KeyKind::AnyNumber].as_slice(), &[KeyKind::Gathering; 4]].concat();
        for kind in [TokenKind::Unknown; 2].into_iter().chain(keys.into_iter().map(TokenKind::Key)) {
            self.new_token(kind, OUTSIDE);
        }
        assert_eq!(
            ["__proto__", "prototype", "constructor"].map(|name| self.name(name)),
            [PROTO, PROTOTYPE, CONSTRUCTOR]
        );
    }

    fn finish_host(&mut self) {
        let global = self.host_object("");
        for name in &MODELS.absent {
            let name = self.name(name);
            self.field(global, name, true);
        }
        for name in MODELS.complete.iter().flat_map(|names| Models::expand(names)) {
            let object = self.host_object(&name);
            self.host.other_members.remove(&object);
        }
        self.host.implicit = MODELS.implicit.always.iter().map(|name| self.name(name)).collect();
        self.host.tables =
            MODELS.tables.iter().map(|name| self.name(&name.replace('$', &HIDDEN.to_string()))).collect();
        self.host.factories = MODELS.factories.iter().map(|name| self.host_object(name)).collect();
        self.host.one_for_each_file = MODELS.one_for_each_file.iter().map(|name| self.host_object(name)).collect();
        self.host.when_inspected = MODELS.implicit.when_inspected.iter().map(|name| self.name(name)).collect();
        self.host.well_known = Some(WellKnown {
            global,
            promise: self.host_object("Promise"),
            object_prototype: self.host_object("Object.prototype"),
            array_prototype: self.host_object("Array.prototype"),
            function_prototype: self.host_object("Function.prototype"),
            string_prototype: self.host_object("String.prototype"),
            promise_prototype: self.host_object("Promise.prototype"),
            iterator_prototype: self.host_object("$iterator"),
            regex_prototype: self.host_object("RegExp.prototype"),
            iterate: self.host_object("$iterate"),
            thenable: self.host_object("$thenable"),
            then: self.name("then"),
            value: self.name(&format!("{HIDDEN}value")),
        });
    }

    fn add_host(&mut self, name: &str, kind: TokenKind) -> TokenId {
        let token = self.new_token(kind, OUTSIDE);
        self[token].is_host = true;
        self.host.named.insert(name.to_owned(), token);
        token
    }

    /// Returns the built-in object of a dotted name. A new one becomes a member of its parent.
    pub fn host_object(&mut self, name: &str) -> TokenId {
        if let Some(&token) = self.host.named.get(name) {
            return token;
        }
        let token = self.add_host(name, TokenKind::Object(ObjectKind::Plain));
        self.host.other_members.insert(token, FOREIGN);
        if !name.is_empty() {
            self.define_host(name, token);
        }
        token
    }

    /// Makes a token the member that a dotted name means.
    fn define_host(&mut self, name: &str, value: TokenId) {
        let (parent_name, member) = name.rsplit_once('.').unwrap_or(("", name));
        let parent = self.host_object(parent_name);
        if member == "*" {
            self.host.other_members.insert(parent, value);
            return;
        }
        // A function with members, such as `Object`, may have others that are not listed.
        self.host.other_members.entry(parent).or_insert(FOREIGN);
        let key = self
            .name(&member.strip_prefix('$').map_or_else(|| member.to_owned(), |hidden| format!("{HIDDEN}{hidden}")));
        self.define_certain(parent, key, value);
        if key == PROTOTYPE && self.find_field(value, CONSTRUCTOR).is_none() {
            self.define_certain(value, CONSTRUCTOR, parent);
        }
    }

    pub fn define_certain(&mut self, object: TokenId, key: TokenId, value: TokenId) {
        let field = self.field(object, key, true);
        self[field].is_own = true;
        self.add(self[field].values, value);
    }

    /// Returns whether the catalog lists a member for a built-in object or for one of its prototypes.
    pub fn host_has(&self, object: TokenId, name: TokenId) -> bool {
        let prototype = |&token: &TokenId| {
            self.tokens_of(self[token].prototypes).first().copied().or_else(|| self.usual_prototype(token))
        };
        let mut chain = std::iter::successors(Some(object), prototype);
        chain
            .any(|token| self.find_field(token, name).is_some_and(|field| self[field].is_certain && self[field].is_own))
    }

    pub fn well_known(&self) -> WellKnown {
        self.host.well_known.expect("the host is built first")
    }

    /// Returns the prototype that a token has by being of its kind.
    pub fn usual_prototype(&self, token: TokenId) -> Option<TokenId> {
        let known = self.host.well_known.as_ref()?;
        Some(match self[token].kind {
            _ if token == known.object_prototype => return None,
            TokenKind::Object(ObjectKind::Array | ObjectKind::Table | ObjectKind::Arguments(_))
            | TokenKind::Arguments(..) => known.array_prototype,
            TokenKind::Object(ObjectKind::Plain) => known.object_prototype,
            TokenKind::Object(ObjectKind::Promise) => known.promise_prototype,
            TokenKind::Object(ObjectKind::Iterator) => known.iterator_prototype,
            TokenKind::Object(ObjectKind::Regex) => known.regex_prototype,
            TokenKind::Function { .. } | TokenKind::Bound { .. } | TokenKind::Native(_) => known.function_prototype,
            TokenKind::Unknown | TokenKind::Key(_) | TokenKind::Getter(_) | TokenKind::Setter(_) => return None,
        })
    }

    /// Returns the token of a string.
    pub fn name(&mut self, text: &str) -> TokenId {
        if let Some(&token) = self.names.get(text) {
            return token;
        }
        let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
            || matches!(text, "true" | "false");
        let kind = if text.starts_with(HIDDEN) {
            KeyKind::Hidden
        } else if text.starts_with(PREFIX) {
            KeyKind::Prefix
        } else if is_number {
            KeyKind::Number
        } else {
            KeyKind::Name
        };
        let (token, text) = (self.new_token(TokenKind::Key(kind), OUTSIDE), Arc::<str>::from(text));
        self.names.insert(text.clone(), token);
        self.texts.insert(token, text);
        token
    }
}
