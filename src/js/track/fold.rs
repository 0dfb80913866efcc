//! Constant folding: computes what built-in functions and methods return for arguments that are at least partly known.

use std::rc::Rc;

use super::value::{Array, Env, Value, Values};
use super::{Args, Site, Tracker};
use crate::catalog::Role;
use crate::formats::encoding;
use crate::js::ir::{Kind, NodeId};
use crate::support::path;
use crate::support::pattern::{Part, Pattern};

/// Returns whether [`Tracker::fold_method`] handles a method of this name.
#[rustfmt::skip]
pub(super) fn is_method(name: &str) -> bool {
    matches!(
        name,
        "toString" | "concat" | "slice"
            // Strings.
            | "split" | "replace" | "replaceAll" | "substring" | "substr" | "trim" | "toLowerCase" | "toUpperCase"
            // Arrays.
            | "join" | "reverse" | "map" | "filter" | "find"
            // Responses and blobs.
            | "arrayBuffer" | "bytes"
    )
}

fn array(items: Vec<Values>, more: Values) -> Values {
    Value::Array(Rc::new(Array { items, more })).into()
}

/// Converts each value to a string, which may be partly unknown, and maps it.
fn each_text(values: &Values, change: impl Fn(Pattern) -> Value) -> Values {
    values.patterns().into_iter().map(change).collect()
}

/// Maps each value that is a fully known string. The others become unknown.
fn each_constant(values: &Values, change: impl Fn(&str) -> Option<Value>) -> Values {
    each_text(values, |text| text.as_text().and_then(&change).unwrap_or(Value::Unknown))
}

impl Tracker<'_> {
    /// Evaluates a call of a catalog API with this role.
    pub(super) fn fold_api(&mut self, role: Role, site: Site, env: &Env) -> Values {
        let first = |this: &mut Self| this.eval_argument(site, 0, env);
        match role {
            Role::Require => each_text(&first(self), Value::Exports),
            Role::RequireResolve | Role::ImportResolve => each_text(&first(self), |path| {
                Value::Text(if path.is_absolute() { path } else { Pattern::concat(&[Part::Resolved.into(), path]) })
            }),
            Role::Loader(_) => Value::Located.into(),
            Role::Wasm => Value::Compiled.into(),
            Role::Read => first(self).paths().into_iter().map(Value::Contents).collect(),
            Role::SameValue | Role::SameText => first(self),
            Role::PathJoin | Role::PathResolve => match self.eval_arguments(site, env) {
                Some(parts) if role == Role::PathJoin => {
                    each_text(&self.concat(&parts, "/"), |path| Value::Text(path.normalized()))
                }
                Some(parts) => self.resolve_path(&parts),
                None => Value::Unknown.into(),
            },
            Role::PathDirname => each_text(&first(self), |path| Value::Text(path.dirname())),
            Role::Url => self.fold_url(site, env),
            Role::Bytes => self.fold_bytes(site, env),
            Role::Atob => each_constant(&first(self), |text| {
                Some(Value::text(&encoding::to_text(&encoding::base64(text), "latin1")?))
            }),
            Role::PercentDecode => each_text(&first(self), |text| {
                Value::Text(text.as_text().map(path::from_url).map_or(text, |plain| Pattern::text(&plain)))
            }),
            Role::CharCodes => {
                let Some(codes) = self.eval_arguments(site, env) else { return Value::Unknown.into() };
                let text: Option<String> =
                    codes.iter().map(|code| char::from_u32(code.only_number()? as u32)).collect();
                text.map_or(Value::Unknown, |text| Value::text(&text)).into()
            }
            Role::ByteCodes => {
                let byte = |code: &Values| Some(code.only_number()? as i64 as u8);
                let bytes = self.eval_arguments(site, env).and_then(|codes| codes.iter().map(byte).collect());
                bytes.map_or(Value::Unknown, Value::Bytes).into()
            }
            Role::Keys => {
                let objects = first(self);
                array(Vec::new(), self.names(&objects))
            }
            Role::Values => {
                let objects = first(self);
                array(Vec::new(), self.property_of(objects, None))
            }
            Role::Merge => {
                let objects = self.eval_arguments(site, env).unwrap_or_default();
                objects.into_iter().flatten().chain([Value::Unknown]).collect()
            }
            Role::GetHome => Pattern::from(Part::Home).into(),
            Role::GetCwd => Pattern::from(Part::Cwd).into(),
            Role::GetWord => Pattern::from(Part::Word).into(),
            _ => Value::Unknown.into(),
        }
    }

    /// Evaluates `path.resolve`, in which an absolute part discards all that came before it.
    fn resolve_path(&mut self, parts: &[Values]) -> Values {
        let mut paths: Values = Pattern::from(Part::Cwd).into();
        for (index, part) in parts.iter().enumerate() {
            // An unknown first part is most likely a folder that is absolute already.
            let restarts = |part: &Pattern| part.is_absolute() || index == 0 && part.starts_unknown();
            let (absolute, relative): (Vec<_>, Vec<_>) = part.patterns().into_iter().partition(restarts);
            let relative: Values = relative.into_iter().map(Value::Text).collect();
            paths = if relative.is_empty() { relative } else { self.concat(&[paths, relative], "/") };
            paths.extend(absolute.into_iter().map(Value::Text));
        }
        each_text(&paths, |path| Value::Text(path.normalized()))
    }

    /// Evaluates `new URL(given, base)`.
    fn fold_url(&mut self, site: Site, env: &Env) -> Values {
        let (given, base) = (self.eval_argument(site, 0, env), self.eval_argument(site, 1, env));
        if base.is_nothing() {
            return given;
        }
        self.union(given.patterns(), |_, given| {
            if given.is_absolute() && !given.prefix().starts_with('/') || path::scheme(given.prefix()).is_some() {
                return given.into();
            }
            // In a URL, `.` and `..` are folders.
            let given = if matches!(path::name(given.suffix()), "." | "..") {
                given.map(|text| format!("{text}/"))
            } else {
                given
            };
            let slash = Pattern::text("/");
            each_text(&base, |base| {
                let url = if !base.is_absolute() || given.is_absolute() {
                    Pattern::concat([&Part::Unknown.into(), &slash, &given])
                } else if base.suffix().ends_with('/') {
                    Pattern::concat([&base, &given])
                } else {
                    Pattern::concat([&base.dirname(), &slash, &given])
                };
                Value::Text(url.normalized())
            })
        })
    }

    /// Evaluates `Buffer.from`, `new Uint8Array` and `Uint8Array.from`.
    fn fold_bytes(&mut self, site: Site, env: &Env) -> Values {
        let (source, how) = (self.eval_argument(site, 0, env), self.eval_argument(site, 1, env));
        let encoding = match how[..] {
            [Value::Nothing] => Some("utf8"),
            // `Uint8Array.from(text, (c) => c.charCodeAt(0))`
            [Value::Func(..)] => Some("latin1"),
            _ => how.only_text(),
        };
        let convert = |value| {
            let bytes = match value {
                Value::Text(text) => {
                    text.as_text().zip(encoding).and_then(|(text, encoding)| encoding::to_bytes(text, encoding))
                }
                Value::Array(array) if array.more.is_empty() => {
                    array.items.iter().map(|item| Some(item.only_number()? as i64 as u8)).collect()
                }
                Value::Bytes(_) | Value::Contents(_) | Value::Exports(_) | Value::Nothing | Value::Cycle => {
                    return value;
                }
                _ => None,
            };
            bytes.map_or(Value::Unknown, |bytes| Value::Bytes(bytes.into()))
        };
        source.into_iter().map(convert).collect()
    }

    /// Evaluates a call of the method `name` for each value that `object` may have.
    pub(super) fn fold_method(&mut self, object: NodeId, name: &str, site: Site, env: &Env) -> Values {
        let receivers = self.eval(object, env);
        self.union(receivers, |this, receiver| match (receiver, name) {
            (Value::Text(text), _) => this.fold_text(text, name, site, env).unwrap_or(Value::Unknown.into()),
            (Value::Array(items), _) => {
                this.fold_array(object, &items, name, site, env).unwrap_or(Value::Unknown.into())
            }
            (Value::Bytes(bytes), "toString") => {
                let encoding = this.eval_argument(site, 0, env);
                let text = encoding.text_or("utf8").and_then(|name| encoding::to_text(&bytes, name));
                text.map_or(Value::Unknown, |text| Value::text(&text)).into()
            }
            (Value::Bytes(bytes), "map") => this.fold_map(object, bytes.len(), site, env),
            (same @ Value::Contents(_), "arrayBuffer" | "bytes" | "slice")
            | (same @ (Value::Nothing | Value::Cycle), _) => same.into(),
            (object @ (Value::Object(..) | Value::Class(..) | Value::Instance(_)), _) => {
                let methods = this.property_of(object.into(), Some(name));
                this.apply(methods, site, env)
            }
            _ => Value::Unknown.into(),
        })
    }

    /// Evaluates a method of a string. Returns `None` if the result is unknown.
    fn fold_text(&mut self, text: Pattern, name: &str, site: Site, env: &Env) -> Option<Values> {
        if !self.spend(text.size() / 256) {
            return None;
        }
        let number = |this: &mut Self, index, default: f64| {
            let given = this.eval_argument(site, index, env);
            if given.is_nothing() { Some(default) } else { given.only_number() }
        };
        let changed = match name {
            "toString" => text,
            "trim" => text.map(|text| text.trim().to_owned()),
            "toLowerCase" => text.map(str::to_lowercase),
            "toUpperCase" => text.map(str::to_uppercase),
            "concat" => {
                let parts = [vec![text.into()], self.eval_arguments(site, env)?].concat();
                return Some(self.concat(&parts, ""));
            }
            "split" => {
                let text = text.as_text()?;
                let separator = self.eval_argument(site, 0, env);
                let separator = separator.only_text()?;
                if !self.spend(text.len() / 4) {
                    return None;
                }
                let item = |part| Value::text(part).into();
                let items = match separator {
                    "" => text.split_inclusive(|_| true).map(item).collect(),
                    _ => text.split(separator).map(item).collect(),
                };
                return Some(array(items, Values::default()));
            }
            "slice" | "substring" | "substr" => {
                let text = text.as_text().filter(|text| text.is_ascii())?;
                let (start, end) = (number(self, 0, 0.0)?, number(self, 1, f64::MAX)?);
                let end = if name == "substr" { start + end } else { end };
                Pattern::text(text.get((start as usize).min(text.len())..(end as usize).min(text.len()))?)
            }
            "replace" | "replaceAll" => self.fold_replace(&text, name == "replaceAll", site, env)?,
            _ => return None,
        };
        Some(changed.into())
    }

    /// Evaluates `replace`, or `replaceAll` if `all` is set, where the replacement is a plain constant.
    fn fold_replace(&mut self, text: &Pattern, all: bool, site: Site, env: &Env) -> Option<Pattern> {
        const REGEX_STEPS: usize = 400;
        let Args::List(args) = site.args else { return None };
        let replacement = self.eval_argument(site, 1, env);
        let replacement = replacement.only_text().filter(|text| !text.contains('$'))?;
        if !self.spend(text.size() * replacement.len() / 256) {
            return None;
        }
        if let Kind::Regex { source, global, ignore_case } = self.ir.kind(*self.ir[args].first()?) {
            // Turning Windows separators round changes nothing that matters, whatever the text.
            if matches!(&**source, r"\\" | r"\\+") && replacement == "/" {
                return Some(text.map(|text| text.replace('\\', "/")));
            }
            let text = text.as_text()?;
            if !self.spend(REGEX_STEPS) {
                return None;
            }
            let regex =
                regex::RegexBuilder::new(source).case_insensitive(*ignore_case).size_limit(1 << 17).build().ok()?;
            return Some(Pattern::text(&regex.replacen(text, usize::from(!global), regex::NoExpand(replacement))));
        }
        let (text, sought) = (text.as_text()?, self.eval_argument(site, 0, env));
        Some(Pattern::text(&text.replacen(sought.only_text()?, replacement, if all { usize::MAX } else { 1 })))
    }

    /// Evaluates a method of the array `source`, which is a value of `node`. Returns `None` if the result is unknown.
    fn fold_array(&mut self, node: NodeId, source: &Array, name: &str, site: Site, env: &Env) -> Option<Values> {
        if !self.spend(source.items.len() / 4) {
            return None;
        }
        let any =
            || source.items.iter().chain([&source.more]).flat_map(|item| item.iter().cloned()).collect::<Values>();
        Some(match name {
            "join" => {
                let separator = self.eval_argument(site, 0, env);
                let separator = separator.text_or(",")?;
                let fixed = self.concat(&source.items, separator);
                if source.more.is_empty() {
                    return Some(fixed);
                }
                let longer = self.concat(&[&source.items[..], &[Value::Unknown.into()]].concat(), separator);
                if source.items.is_empty() { longer } else { fixed.into_iter().chain(longer).collect() }
            }
            "reverse" if source.more.is_empty() => {
                array(source.items.iter().rev().cloned().collect(), Values::default())
            }
            "find" => any(),
            "filter" | "slice" | "reverse" => array(Vec::new(), any()),
            "concat" => {
                let flat = |this: &mut Self, value| {
                    if let Value::Array(_) = value { this.property_of(value.into(), None) } else { value.into() }
                };
                let added = self.eval_arguments(site, env)?;
                array(source.items.clone(), self.union(added.into_iter().flatten().chain(source.more.clone()), flat))
            }
            "map" if source.more.is_empty() => self.fold_map(node, source.items.len(), site, env),
            "map" => self.fold_map(node, 0, site, env),
            _ => return None,
        })
    }

    /// Evaluates `array.map(f)`. A short array of `count` items is mapped item by item. For a long one, or one of
    /// unknown length (a `count` of 0), `f` is evaluated once for all items.
    fn fold_map(&mut self, node: NodeId, count: usize, site: Site, env: &Env) -> Values {
        const ITEM_BY_ITEM: usize = 64;
        let functions = self.eval_argument(site, 0, env);
        let mut mapped = |args| self.apply(functions.clone(), Site { call: site.call, args }, env);
        match count {
            1..=ITEM_BY_ITEM => {
                array((0..count as u32).map(|index| mapped(Args::Item(node, index))).collect(), Values::default())
            }
            _ => array(Vec::new(), mapped(Args::Each(node))),
        }
    }
}
