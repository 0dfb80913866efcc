//! Every limit, with its reason. `docs/limits.md` lists the same values, and a test compares the two.

const MIB: u64 = 1 << 20;

/// Bytes of one piece of code. The largest bundles that people deploy are near 40 MiB.
pub const CODE_BYTES: u64 = 128 * MIB;
/// Tokens of one piece of code, where a `{` counts as five and a separator as three. They, not bytes, decide the size of its syntax tree.
pub const CODE_TOKENS: u64 = 12_000_000;
/// Brackets open at once. V8 itself gives up after a few thousand.
pub const CODE_NESTING: usize = 2_500;
/// Operators in one expression. Each adds a level to the syntax tree.
pub const CODE_CHAIN: u32 = 20_000;
/// `else` branches in one `if`. The parser's time grows with their square.
pub const CODE_BRANCHES: u32 = 4_000;
/// Labels, or objects, one inside the other. The parser's memory grows with the square of equal labels.
pub const CODE_LABELS: usize = 1_000;
/// Errors that the parser reads past in one piece of code. It keeps each.
pub const CODE_ERRORS: u32 = 500_000;
/// Tokens that the parser may read for each byte. It reads some twice where the grammar is ambiguous.
pub const PARSE_STEPS_PER_BYTE: u64 = 8;
/// Tokens that the parser may read in even the smallest file.
pub const PARSE_STEPS_BASE: u64 = 1_000_000;
/// Stack that one parse may use: the backstop for recursion that no token announces.
pub const PARSE_STACK_BYTES: u64 = 96 * MIB;
/// Stack of a worker. Only the pages that a deep file touches take memory.
pub const WORKER_STACK_BYTES: u64 = 256 * MIB;
/// Levels of code inside a string given to `eval` or `Function`.
pub const EVAL_NESTING: usize = 4;

/// Steps to work out one value, such as the argument of a `require`.
pub const VALUE_STEPS: u32 = 20_000;
/// Alternatives of one value. More are widened to a pattern.
pub const VALUE_CHOICES: usize = 256;
/// Steps of value tracking in one file, for each node of its code.
pub const FILE_STEPS_PER_NODE: u64 = 40;
/// Steps of value tracking that even the smallest file gets.
pub const FILE_STEPS_BASE: u64 = 1_000_000;
/// Bytes of a path or specifier that code builds, as on Linux. A longer text counts as unknown.
pub const PATH_BYTES: usize = 4_096;
/// Edges that the patterns of one file may give, where trying a pattern counts as ten.
pub const PATTERN_FITS: usize = 20_000;

/// Bytes of a source map, as the contract sets them.
pub const MAP_BYTES: u64 = 50 * MIB;
/// Sources in one map. A large application has about 10,000.
pub const MAP_SOURCES: usize = 100_000;
/// Bundles that one source map gives modules to. A real map has one.
pub const MAP_BUNDLES: usize = 16;

/// Bytes of a native or WASM file. CUDA libraries come near 1 GiB.
pub const BINARY_BYTES: u64 = 2_048 * MIB;
/// Bytes of a `package.json`, a `tsconfig.json` or a licence file.
pub const MANIFEST_BYTES: u64 = 5 * MIB;
/// Bytes of a lockfile.
pub const LOCKFILE_BYTES: u64 = 50 * MIB;
/// Levels of JSON or YAML.
pub const DOCUMENT_NESTING: usize = 64;
/// Files in a chain of `extends` in `tsconfig.json`.
pub const TSCONFIG_CHAIN: usize = 32;
/// Links followed for one path, as on Linux.
pub const LINK_HOPS: usize = 40;

/// Bytes that one archive or image may unpack to.
pub const ARCHIVE_BYTES: u64 = 32_768 * MIB;
/// Bytes unpacked for each byte of an archive. Code compresses about tenfold.
pub const ARCHIVE_RATIO: u64 = 200;
/// Bytes that even the smallest archive may unpack to.
pub const ARCHIVE_BYTES_BASE: u64 = 128 * MIB;
/// Bytes of refused entries that are decompressed and dropped, to reach those behind them in a tar.
pub const ARCHIVE_SKIPPED_BYTES: u64 = 8_192 * MIB;
/// Entries in one archive or image. A large image has some 300,000.
pub const ARCHIVE_ENTRIES: usize = 1_000_000;
/// Bytes of the cache, unless `--cache-size` says otherwise. A large tree needs about 30 MiB.
pub const CACHE_BYTES: u64 = 512 * MIB;

/// Places in an edge's `evidence` and values in its `arguments`, as the contract sets them.
pub const EDGE_ITEMS: usize = 8;
/// Characters of one value in `arguments`, as the contract sets them.
pub const ARGUMENT_CHARS: usize = 200;
/// Bytes of one line of a saved scan. A WASM module with 100,000 exports takes about 10 MiB.
pub const RECORD_BYTES: u64 = 256 * MIB;
/// Bytes of a saved scan that a view reads. Its records take about four times that in memory.
pub const SCAN_BYTES: u64 = 2_048 * MIB;
/// Bytes of a policy. That of a large tree has some 20 KiB.
pub const POLICY_BYTES: u64 = 5 * MIB;
/// Patterns of dynamic loads that `why` holds against each file. Any further one counts as fitting every file.
pub const VIEW_PATTERNS: usize = 1_000;
/// Bytes of a diff in Markdown: what a comment on GitHub may hold.
pub const MARKDOWN_BYTES: usize = 65_536;
/// Results in SARIF. GitHub code scanning drops those past 5,000.
pub const SARIF_RESULTS: usize = 5_000;
/// Bytes of those results. GitHub takes 10 MB after compression.
pub const SARIF_BYTES: u64 = 9 * MIB;

/// Bytes of a YAML file or Jenkinsfile that a probe reads.
pub const YAML_BYTES: u64 = 10_000_000;
/// Bytes of a Dockerfile.
pub const DOCKERFILE_BYTES: u64 = 1_000_000;
/// Bytes of a `.gitignore`. A larger one counts as absent.
pub const IGNORE_BYTES: u64 = 200_000;
/// Bytes of an `lcov.info`.
pub const COVERAGE_BYTES: u64 = 128 * MIB;
/// Bytes of a SCIP index. Its messages take about five times that in memory.
pub const INDEX_BYTES: u64 = 1_024 * MIB;
/// Levels of `extends` in `tsconfig.json` that a probe follows.
pub const PROBE_EXTENDS: usize = 4;
/// Levels of bases under a kustomization.
pub const KUSTOMIZE_DEPTH: usize = 5;
/// Files that one kustomization or pipeline leads to, and files of values in one chart.
pub const PROBE_FILES: usize = 50;
/// Warnings of one probe. Past it, only the first of each further kind is kept.
pub const PROBE_WARNINGS: usize = 500;
/// Seconds that a probe may take, unless `--probe-seconds` says otherwise.
pub const PROBE_SECONDS: u64 = 30;
/// Seconds that `node --version` may take.
pub const NODE_SECONDS: u64 = 5;
/// Seconds that one call of git may take.
pub const GIT_SECONDS: u64 = 60;
/// Bytes of a program's answer.
pub const PROGRAM_BYTES: u64 = 64 * MIB;

/// Bytes that are kept of the end of a log.
pub const LOG_BYTES: usize = 32_768;

/// Bytes of a file that `describe` reads or copies. It holds all of the code at once, in about 35 times its size.
pub const DESCRIBE_BYTES: u64 = 16 * MIB;
/// Steps to work out one value across files.
pub const PROGRAM_VALUE_STEPS: u32 = 4_000;
/// Those of them for what one call gives, or for one of several callers. What needs more counts as computed.
pub const PROGRAM_CALL_STEPS: u32 = 200;
/// Steps of one round over a file, for each node of its code. Past them, each value gets a hundredth of its own.
pub const PROGRAM_STEPS_PER_NODE: u64 = 2;
/// Steps of one round that even the smallest file gets.
pub const PROGRAM_STEPS_BASE: u64 = 50_000;
/// Alternatives of one such value.
pub const PROGRAM_CHOICES: usize = 64;
/// Functions that are followed from one export, command or route, and refusals that are listed of it.
pub const REACH_FUNCTIONS: usize = 200;
/// Values in one exported constant, and bytes of the value of one declaration.
pub const CONSTANT_PARTS: usize = 20_000;
/// Keys of a descriptor file. One with more counts as data.
pub const DECLARATIONS: usize = 1_000;
/// Characters of a quote.
pub const QUOTE_CHARS: usize = 300;
/// Questions to a model, unless `--model-passes` says otherwise.
pub const MODEL_PASSES: usize = 50;
/// Behaviors in one question.
pub const MODEL_PASS_BEHAVIORS: usize = 5;
/// Bytes of code in one question.
pub const MODEL_PASS_BYTES: usize = 12_000;
/// Tokens of one answer.
pub const MODEL_TOKENS: u64 = 4_096;
/// Bytes of one reply.
pub const MODEL_REPLY_BYTES: u64 = 4 * MIB;
/// Seconds for one request, as in the clients of OpenAI and Anthropic, unless `--model-seconds` says otherwise.
pub const MODEL_SECONDS: u64 = 600;
/// Further tries of one request, as in those clients.
pub const MODEL_RETRIES: u32 = 2;

/// Bytes of a `package.json` or `.npmrc` that `fix` reads.
pub const FIX_MANIFEST_BYTES: u64 = 1_048_576;
/// Bytes of a lockfile that `fix` reads or writes.
pub const FIX_LOCKFILE_BYTES: u64 = 32 * MIB;
/// Levels of that lockfile.
pub const FIX_LOCKFILE_NESTING: usize = 24;
/// Runs of npm that look for a lower version.
pub const FIX_PROBES: usize = 40;
/// Seconds for one run of npm, tsc or a script, unless `--step-seconds` says otherwise.
pub const STEP_SECONDS: u64 = 600;
