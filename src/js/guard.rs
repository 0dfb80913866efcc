//! Stands between swc's lexer and parser, and watches every token.
//!
//! It stops input that would overflow the stack or stall the parser, because nothing could recover from that. Once a
//! limit is passed, it notes the reason and gives the parser only the end of the file, so that the parser returns at
//! once in its ordinary way. The guard also notes where comments lie, which is cheaper than having swc collect them.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use swc_atoms::Atom;
use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};

use super::stack::{self, StackLimit};
use crate::limits;
use crate::record::{Code, Problem};

/// The reason for which a parse was stopped.
#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    Nesting,
    Chain,
    Branches,
    Labels,
    Errors,
    Tokens,
    Steps,
    /// A JSX name such as `a:b.c`, on which swc would panic.
    MemberOfNamespace,
}

impl Refusal {
    pub fn problem(self) -> Problem {
        let (code, message) = match self {
            Refusal::Nesting => {
                (Code::ParseTooDeep, format!("nested deeper than the limit of {} levels", limits::CODE_NESTING))
            }
            Refusal::Chain => (Code::ParseTooDeep, format!("one expression has over {} parts", limits::CODE_CHAIN)),
            Refusal::Branches => (Code::ParseTooComplex, format!("one if has over {} branches", limits::CODE_BRANCHES)),
            Refusal::Labels => (
                Code::ParseTooDeep,
                format!("labels or objects are nested deeper than the limit of {}", limits::CODE_LABELS),
            ),
            Refusal::Errors => (Code::ParseFailed, format!("it has over {} syntax errors", limits::CODE_ERRORS)),
            Refusal::Tokens => (Code::ParseTooComplex, format!("over the limit of {} tokens", limits::CODE_TOKENS)),
            Refusal::Steps => {
                (Code::ParseTooComplex, "the parser would need too many steps for a file of this size".to_owned())
            }
            Refusal::MemberOfNamespace => {
                (Code::ParseFailed, "a JSX name has both a namespace and a member".to_owned())
            }
        };
        Problem::new(code, message)
    }
}

/// What the guard found out. It lies outside the guard, because the parser owns that and does not give it back.
#[derive(Default)]
pub(super) struct Observations {
    /// The gaps between tokens that hold a comment, in order.
    pub gaps: RefCell<Vec<Range<u32>>>,
    /// The first limit that the code passed.
    pub refusal: Cell<Option<Refusal>>,
}

/// A class of tokens that add no level to the syntax tree.
const PASSIVE: u8 = 1;
/// A class of tokens that end an expression. `</` is one, because the children of a JSX element form a list too.
const SEPARATOR: u8 = 2;
/// A class of tokens that start a new statement when they follow a [`VALUE`], with or without a semicolon.
const STARTER: u8 = 4;
/// A class of tokens that can be the end of a value.
const VALUE: u8 = 8;
/// A class of the brackets and the other tokens that [`Guard::structure`] must see.
const STRUCTURE: u8 = 16;

/// The classes of each token as a set of bits, indexed by the token's discriminant.
#[rustfmt::skip]
static CLASSES: [u8; 256] = {
    use Token::*;
    let groups: [(u8, &[Token]); 6] = [
        (PASSIVE, &[Str, Num, JSXName, TemplateMiddle, RParen, RBracket, RBrace]),
        (PASSIVE | SEPARATOR, &[Semi, Comma, Case, Else, LessSlash]),
        (PASSIVE | STARTER, &[Ident, Var, Let, Const, If, For, While, Return, Export, Import, This, Module, Require, Try, Switch]),
        (STARTER, &[Function, Class, Async, Static, Get, Set, Type, Interface, Declare, Hash]),
        (VALUE, &[Ident, Str, Num, RParen, RBracket, RBrace, True, False, Null, NoSubstitutionTemplateLiteral]),
        (STRUCTURE, &[LParen, LBracket, LBrace, TemplateHead, TemplateMiddle, RParen, RBracket, RBrace, Else, If, Gt, Colon]),
    ];
    let (mut classes, mut group) = ([0; 256], 0);
    while group < groups.len() {
        let (class, mut tokens) = groups[group];
        while let [token, rest @ ..] = tokens {
            classes[*token as usize] |= class;
            tokens = rest;
        }
        group += 1;
    }
    classes
};

/// What is known of the innermost pair of brackets. The depth of the syntax tree inside it is at most
/// `operators + branches + inner`.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Operators in the current expression.
    operators: u32,
    /// `else` branches in the current `if`.
    branches: u32,
    /// The deepest bracket in the current expression.
    inner: u32,
    /// The deepest expression so far.
    deepest: u32,
}

/// The part of the guard's state that is restored when the parser backtracks. Spent steps are not restored.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    level: Level,
    previous: Token,
    before_previous: Token,
    /// Where the last token ended, as swc counts: from 1.
    end: u32,
    /// The number of tokens so far, with extra weight for those that take more memory in the tree.
    tokens: u64,
}

/// A lexer that enforces the limits on the tokens that it passes to the parser.
#[derive(Clone)]
pub(super) struct Guard<'a> {
    lexer: Lexer<'a>,
    text: &'a [u8],
    progress: Progress,
    /// The state of each enclosing pair of brackets.
    outer: Vec<Level>,
    steps_left: i64,
    stack: StackLimit,
    /// For each open label, the stack address at which it was seen. A label is closed once the parser has returned from
    /// there.
    labels: Vec<usize>,
    errors: u32,
    is_refused: bool,
    observations: &'a Observations,
}

impl<'a> Guard<'a> {
    pub(super) fn new(lexer: Lexer<'a>, text: &'a str, spare_steps: u64, observations: &'a Observations) -> Self {
        // The start of the file is treated like the end of a statement.
        let previous = Token::Semi;
        Self {
            lexer,
            text: text.as_bytes(),
            progress: Progress { level: Level::default(), previous, before_previous: previous, end: 1, tokens: 0 },
            outer: Vec::new(),
            steps_left: (spare_steps + limits::PARSE_STEPS_PER_BYTE * text.len() as u64) as i64,
            stack: StackLimit::new(limits::PARSE_STACK_BYTES),
            labels: Vec::new(),
            errors: 0,
            is_refused: false,
            observations,
        }
    }

    /// Accounts for one token and checks the limits. This runs for every token of every file.
    #[inline(always)]
    fn observe(&mut self, token: TokenAndSpan) -> TokenAndSpan {
        const SHORTEST_USEFUL_COMMENT: u32 = 12;
        let (start, end) = (token.span.lo.0, self.progress.end);
        if start.wrapping_sub(end) >= SHORTEST_USEFUL_COMMENT {
            self.note_gap(end, start);
        }
        // Backtracking reads long strings and comments again, so their length counts too.
        self.steps_left -= 1 + i64::from(token.span.hi.0.saturating_sub(end) / 16);
        self.progress.end = token.span.hi.0;
        self.progress.tokens += 1;
        self.count(token.token);
        self.progress.before_previous = std::mem::replace(&mut self.progress.previous, token.token);
        if (self.steps_left < 0) | (self.progress.tokens > limits::CODE_TOKENS) | self.stack.is_reached() {
            if self.steps_left < 0 {
                self.refuse(Refusal::Steps);
            } else if self.progress.tokens > limits::CODE_TOKENS {
                self.refuse(Refusal::Tokens);
            } else {
                self.refuse(Refusal::Nesting);
            }
        }
        // Field by field: a copy of the padding too would wait for the lexer's narrower stores.
        TokenAndSpan::new(token.token, token.span, token.had_line_break)
    }

    /// Corrects the start of a token that follows `<!--` or `-->`. swc starts it at that comment, and would then read
    /// its name from there.
    #[inline(always)]
    fn past_html_comments(&self, mut token: TokenAndSpan) -> TokenAndSpan {
        let start = token.span.lo.0 as usize - 1;
        if self.text.get(start..start + 2).is_some_and(|pair| (pair == b"<!") | (pair == b"--")) {
            token.span.lo.0 += self.html_comments(token.span);
        }
        token
    }

    /// Returns the length of the comments at the start of a span, or 0 unless the first is an HTML comment.
    #[cold]
    fn html_comments(&self, span: Span) -> u32 {
        match self.text.get(span.lo.0 as usize - 1..span.hi.0 as usize - 1) {
            Some(text @ ([b'<', b'!', b'-', b'-', ..] | [b'-', b'-', b'>', ..])) => {
                super::comments::leading(std::str::from_utf8(text).unwrap_or_default()) as u32
            }
            _ => 0,
        }
    }

    /// Updates the estimate of the tree's depth. It uses masks instead of branches, which the processor could not
    /// predict.
    #[inline(always)]
    fn count(&mut self, token: Token) {
        let (class, after) = (CLASSES[token as usize], CLASSES[self.progress.previous as usize]);
        let ends = (class & SEPARATOR != 0) | (class & STARTER != 0) & (after & VALUE != 0);
        self.progress.tokens += 2 * u64::from(ends);
        let level = &mut self.progress.level;
        level.operators += u32::from(class & PASSIVE == 0);
        let depth = level.operators + level.branches + level.inner;
        level.deepest = level.deepest.max(depth);
        // The mask is zero if the expression ends here, and all ones otherwise.
        let kept = u32::from(ends).wrapping_sub(1);
        (level.operators, level.inner) = (level.operators & kept, level.inner & kept);
        if depth > limits::CODE_CHAIN {
            self.refuse(Refusal::Chain);
        }
        if class & STRUCTURE != 0 {
            self.structure(token);
        }
    }

    /// Handles the tokens that open or close a level, or that continue a chain of `else` branches.
    #[inline(always)]
    fn structure(&mut self, token: Token) {
        use Token::*;
        let (level, previous) = (&mut self.progress.level, self.progress.previous);
        match token {
            RParen | RBracket | RBrace => {
                if let Some(outer) = self.outer.pop() {
                    *level = Level { inner: outer.inner.max(level.deepest), ..outer };
                }
            }
            Else => {
                level.branches += 1;
                // swc walks the whole chain again for each branch.
                self.steps_left -= i64::from(level.branches / 8);
                if level.branches > limits::CODE_BRANCHES {
                    self.refuse(Refusal::Branches);
                }
            }
            If if matches!(previous, Semi | RBrace | LBrace) => level.branches = 0,
            Gt if previous == Slash => (level.operators, level.inner) = (0, 0),
            Colon => self.colon(),
            If | Gt => {}
            _ => {
                // swc sets room aside in every block, so one takes the memory of several tokens.
                self.progress.tokens += 4 * u64::from(token == LBrace);
                self.outer.push(std::mem::take(level));
                if self.outer.len() > limits::CODE_NESTING {
                    self.refuse(Refusal::Nesting);
                }
            }
        }
    }

    /// Limits nested labels, because for each label swc keeps an error for every open one of the same name. The first
    /// key of an object looks like a label, and counts too.
    #[inline(never)]
    fn colon(&mut self) {
        use Token::*;
        let before = self.progress.before_previous;
        if self.progress.previous.is_word()
            && (matches!(before, Semi | LBrace | Colon | Else | Do | PlusPlus | MinusMinus)
                || before.is_word()
                || CLASSES[before as usize] & VALUE != 0)
        {
            let here = stack::address();
            while self.labels.pop_if(|met| *met <= here).is_some() {}
            self.labels.push(here);
            self.steps_left -= self.labels.len() as i64 / 4;
            if self.labels.len() > limits::CODE_LABELS {
                self.refuse(Refusal::Labels);
            }
        }
    }

    /// Handles a token that does not start near the `end` of the last one. A gap before it may have a comment, and a
    /// start before `end` means that the lexer went back.
    #[inline(never)]
    fn note_gap(&mut self, end: u32, start: u32) {
        if start < end {
            self.forget_gaps_after(start);
            return;
        }
        let gap = end - 1..start - 1;
        let text = self.text.get(gap.start as usize..gap.end as usize).unwrap_or_default();
        if memchr::memchr(b'/', text).is_some() {
            self.forget_gaps_after(gap.start + 1);
            self.observations.gaps.borrow_mut().push(gap);
        }
    }

    /// Drops the gaps that reach `position`. What looked like a comment may be part of a template, a regular expression
    /// or JSX text.
    #[inline(never)]
    fn forget_gaps_after(&mut self, position: u32) {
        let mut gaps = self.observations.gaps.borrow_mut();
        while gaps.pop_if(|gap| gap.end >= position).is_some() {}
    }

    /// Goes back to a checkpoint at which `open` brackets were open.
    fn restore(&mut self, progress: Progress, open: usize) {
        self.progress = progress;
        self.outer.resize(open, Level::default());
    }

    /// Ends the input for good: the parser cannot undo this by backtracking.
    #[cold]
    fn refuse(&mut self, refusal: Refusal) {
        if !self.is_refused {
            self.is_refused = true;
            self.observations.refusal.set(Some(refusal));
        }
    }

    #[cold]
    fn end_of_input(&self) -> TokenAndSpan {
        let end = BytePos(self.text.len() as u32 + 1);
        TokenAndSpan::new(Token::Eof, Span::new(end, end), true)
    }
}

/// Defines methods that go straight to the lexer.
macro_rules! forward {
    ($(fn $name:ident(&self $(, $arg:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(#[inline] fn $name(&self $(, $arg: $type)*) $(-> $result)? { Tokens::$name(&self.lexer $(, $arg)*) })*
    };
    ($(fn $name:ident(&mut self $(, $arg:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(#[inline] fn $name(&mut self $(, $arg: $type)*) $(-> $result)? { Tokens::$name(&mut self.lexer $(, $arg)*) })*
    };
}

/// Defines methods that return a token, which the guard checks first. Once a limit is passed, the guard gives only the
/// end of input, and no longer calls the lexer.
macro_rules! watch {
    ($(fn $name:ident($($arg:ident: $type:ty),*);)*) => {
        $(fn $name(&mut self $(, $arg: $type)*) -> TokenAndSpan {
            if self.is_refused {
                return self.end_of_input();
            }
            let token = Tokens::$name(&mut self.lexer $(, $arg)*);
            self.observe(token)
        })*
    };
}

impl<'a> Tokens for Guard<'a> {
    type Checkpoint = (<Lexer<'a> as Tokens>::Checkpoint, Progress, usize);

    fn checkpoint_save(&self) -> Self::Checkpoint {
        (self.lexer.checkpoint_save(), self.progress, self.outer.len())
    }

    fn checkpoint_load(&mut self, (lexer, progress, open): Self::Checkpoint) {
        self.lexer.checkpoint_load(lexer);
        self.restore(progress, open);
        self.forget_gaps_after(progress.end);
    }

    fn try_load_lookahead(&mut self, (lexer, progress, open): Self::Checkpoint) -> bool {
        self.restore(progress, open);
        self.lexer.try_load_lookahead(lexer)
    }

    fn add_error(&mut self, error: Error) {
        self.errors += 1;
        if self.errors > limits::CODE_ERRORS {
            self.refuse(Refusal::Errors);
        }
        self.lexer.add_error(error);
    }

    fn first_token(&mut self) -> TokenAndSpan {
        let token = self.lexer.first_token();
        let token = self.past_html_comments(token);
        self.note_gap(1, token.span.lo.0);
        self.observe(token)
    }

    fn next_token(&mut self) -> TokenAndSpan {
        if self.is_refused {
            return self.end_of_input();
        }
        let token = self.lexer.next_token();
        self.observe(self.past_html_comments(token))
    }

    fn scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan {
        if self.is_refused {
            return self.end_of_input();
        }
        let name = self.lexer.scan_jsx_identifier(start);
        // The parser has seen the start of this name as a word already, so the colon lies two tokens back.
        if self.progress.before_previous == Token::Colon {
            let rest = self.lexer.read_string(Span::new(name.span.hi, self.end_of_input().span.hi));
            if rest[super::comments::leading(rest)..].starts_with('.') {
                self.refuse(Refusal::MemberOfNamespace);
            }
        }
        self.observe(name)
    }

    forward! {
        fn ctx(&self) -> Context;
        fn syntax(&self) -> SyntaxFlags;
        fn target(&self) -> EsVersion;
        fn read_string(&self, span: Span) -> &str;
        fn read_atom(&self, span: Span) -> Atom;
        fn start_pos(&self) -> BytePos;
        fn end_pos(&self) -> BytePos;
        fn has_errors(&self) -> bool;
        fn diagnostic_checkpoint_save(&self) -> (usize, usize);
        fn token_flags(&self) -> TokenFlags;
        fn clone_token_value(&self) -> Option<TokenValue>;
        fn get_token_value(&self) -> Option<&TokenValue>;
    }

    forward! {
        fn set_ctx(&mut self, context: Context);
        fn ctx_mut(&mut self) -> &mut Context;
        fn set_expr_allowed(&mut self, allow: bool);
        fn set_next_regexp(&mut self, start: Option<BytePos>);
        fn add_module_mode_error(&mut self, error: Error);
        fn take_errors(&mut self) -> Vec<Error>;
        fn diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        fn take_script_module_errors(&mut self) -> Vec<Error>;
        fn set_defer_comments(&mut self, defer: bool);
        fn swap_defer_comments(&mut self, defer: bool) -> Option<bool>;
        fn finalize_comments(&mut self);
        fn update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags));
        fn take_token_value(&mut self) -> Option<TokenValue>;
        fn set_token_value(&mut self, value: Option<TokenValue>);
    }

    watch! {
        fn scan_jsx_token();
        fn scan_jsx_open_el_terminal_token();
        fn rescan_jsx_open_el_terminal_token(reset: BytePos);
        fn rescan_jsx_token(reset: BytePos);
        fn rescan_type_gt(span: Span);
        fn scan_jsx_attribute_value();
        fn rescan_template_token(start: BytePos, start_with_back_tick: bool);
    }
}
