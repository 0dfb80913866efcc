//! The sets of tokens: how they grow, when they overflow, and how their constraints get to see each token once.

use super::data::*;
use crate::limits;
use crate::reach::answer::State;

/// A set with more tokens than this is looked up in [`Solver::members`].
const SEARCHED: u32 = 32;
/// A set with up to this many functions and objects does not count towards [`limits::REACH_SPREAD`].
const SMALL_SET: usize = 4;

impl Solver<'_> {
    pub fn new_set(&mut self) -> SetId {
        self.new_sets(1)
    }

    /// Adds empty sets, and returns the first of them.
    pub fn new_sets(&mut self, count: u32) -> SetId {
        let empty = Set {
            start: 0,
            len: 0,
            done: 0,
            first_constraint: END,
            field: END,
            keys: 0,
            is_constant: false,
            has_unknown: false,
            has_any_string: false,
            escapes: false,
            has_overflowed: false,
        };
        let first = SetId(self.sets.len() as u32);
        self.sets.resize(self.sets.len() + count as usize, empty);
        first
    }

    /// Adds a token. Its own set is made when it is first needed; see [`Self::alone`].
    pub fn new_token(&mut self, kind: TokenKind, origin: Origin) -> TokenId {
        self.tokens.push(Token {
            kind,
            alone: NOTHING,
            first_field: END,
            prototypes: NOTHING,
            origin,
            is_host: false,
            has_escaped: false,
            is_inspected: false,
            large_sets: 0,
        });
        TokenId(self.tokens.len() as u32 - 1)
    }

    /// Returns the constant set that holds only this token.
    pub fn alone(&mut self, token: TokenId) -> SetId {
        if self[token].alone == NOTHING {
            let set = self.new_set();
            self.make_constant(set, token);
        }
        self[token].alone
    }

    /// Makes an empty set, which has no constraints yet, hold this token for good.
    pub fn make_constant(&mut self, set: SetId, token: TokenId) {
        self[set] = Set { start: self.pool.len() as u32, len: 1, done: 1, is_constant: true, ..self[set] };
        self.pool.push(token);
        self[token].alone = set;
    }

    pub fn tokens_of(&self, set: SetId) -> &[TokenId] {
        let Set { start, len, .. } = self[set];
        &self.pool[start as usize..][..len as usize]
    }

    /// Returns the token of a constant set that has one.
    pub fn constant(&self, set: SetId) -> Option<TokenId> {
        if self[set].is_constant { self.tokens_of(set).first().copied() } else { None }
    }

    pub fn is_key(&self, token: TokenId) -> bool {
        matches!(self[token].kind, TokenKind::Key(_))
    }

    /// Adds a token to a set, or whatever stands for it if the set is full.
    pub fn add(&mut self, set: SetId, token: TokenId) {
        self.work += 1;
        let state = self[set];
        if state.is_constant {
            return;
        }
        let is_member = if state.len <= SEARCHED {
            self.tokens_of(set).contains(&token)
        } else {
            self.members.contains(&(set, token))
        };
        if is_member {
            return;
        }
        let name = if state.field == END { UNKNOWN } else { self[FieldId(state.field)].name };
        let Token { kind, has_escaped, .. } = self[token];
        match kind {
            _ if name == ALL_KEYS || name == IMPLICIT_KEYS => {}
            TokenKind::Key(KeyKind::AnyString) => self[set].has_any_string = true,
            TokenKind::Key(_) if state.has_any_string => return,
            TokenKind::Key(_) if state.keys == limits::REACH_NAMES => {
                self.add(set, ANY_STRING);
                return;
            }
            TokenKind::Key(_) => self[set].keys += 1,
            TokenKind::Unknown => self[set].has_unknown |= token == UNKNOWN,
            // In the second phase the unknown token does all that an escaped one would.
            _ if has_escaped && state.has_unknown => return,
            _ => {
                let objects = (state.len - u32::from(state.keys)) as usize;
                if objects >= SMALL_SET {
                    if objects >= limits::REACH_VALUES || self[token].large_sets >= self.spread || has_escaped {
                        self.overflow(set, token);
                        return;
                    }
                    self[token].large_sets += 1;
                }
            }
        }
        self.push(set, token);
        if let TokenKind::Setter(_) = kind
            && state.field != END
        {
            self.note_setter(FieldId(state.field));
        }
    }

    /// Lets a token escape for which a set has no room, and has the unknown token stand for it there.
    fn overflow(&mut self, set: SetId, token: TokenId) {
        if !std::mem::replace(&mut self[set].has_overflowed, true) {
            self.in_second_phase.push_back(Task::Add(set, UNKNOWN));
        }
        if !self[token].has_escaped && self.is_first(Derived::Overflowed, token.0, 0) {
            self.in_second_phase.push_back(Task::Escape(token));
        }
    }

    fn push(&mut self, set: SetId, token: TokenId) {
        let Set { start, len, done, .. } = self[set];
        if len == 0 || len.is_power_of_two() {
            self[set].start = self.pool.len() as u32;
            self.pool.extend_from_within(start as usize..(start + len) as usize);
            self.pool.resize(self.pool.len() + len.max(1) as usize, token);
        }
        let end = (self[set].start + len) as usize;
        self.pool[end] = token;
        self[set].len += 1;
        if len == SEARCHED {
            let all = self.tokens_of(set).to_vec();
            self.members.extend(all.into_iter().map(|member| (set, member)));
        } else if len > SEARCHED {
            self.members.insert((set, token));
        }
        if len == done {
            self.changed.push_back(set);
        }
    }

    /// Applies a constraint to every token that a set has or will have.
    pub fn constrain(&mut self, set: SetId, constraint: Constraint) {
        let Set { start, done, first_constraint, is_constant, has_unknown, .. } = self[set];
        if !is_constant {
            self[set].first_constraint = self.constraints.len() as u32;
            self.constraints.push((constraint, first_constraint));
        }
        for index in start..start + done {
            let token = self.pool[index as usize];
            match constraint {
                _ if has_unknown && self[token].has_escaped => {}
                Constraint::Flow(to) => self.add(to, token),
                _ => self.pending.push((constraint, token)),
            }
        }
    }

    pub fn flow(&mut self, from: SetId, to: SetId) {
        if from != to && to != NOTHING {
            self.constrain(from, Constraint::Flow(to));
        }
    }

    /// Shows the new tokens of a set to its constraints.
    pub fn propagate(&mut self, set: SetId) {
        // A set that grows moves within the pool, but its old place stays as it is.
        let Set { start, len, done, first_constraint, .. } = self[set];
        self[set].done = len;
        let mut next = first_constraint;
        while next != END {
            let constraint;
            (constraint, next) = self.constraints[next as usize];
            for index in start + done..start + len {
                self.apply(constraint, self.pool[index as usize]);
            }
        }
    }

    /// Returns whether this is the first time that something is asked about.
    pub fn is_first(&mut self, tag: Derived, first: u32, second: u32) -> bool {
        self.derived.insert((tag, first, second), 0).is_none()
    }

    /// Returns the id that `make` gave when it was first asked for.
    pub fn derive(&mut self, tag: Derived, first: u32, second: u32, make: impl FnOnce(&mut Self) -> u32) -> u32 {
        if let Some(&id) = self.derived.get(&(tag, first, second)) {
            return id;
        }
        let id = make(self);
        self.derived.insert((tag, first, second), id);
        id
    }

    pub fn is_first_phase(&self) -> bool {
        self.phase == State::Called
    }
}
