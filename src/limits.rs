//! Every limit on time, memory and size, with its reason.
//!
//! `docs/limits.md` lists the same values, and a test compares the two.

const MIB: u64 = 1 << 20;

/// The most bytes in one piece of code. The largest bundles that people deploy are near 40 MiB.
pub const CODE_BYTES: u64 = 128 * MIB;
/// The most tokens in one piece of code, where a `{` counts as five and a separator as three. Tokens, not bytes, decide
/// the size of the syntax tree.
pub const CODE_TOKENS: u64 = 12_000_000;
/// The most brackets that are open at once. V8 itself gives up after a few thousand.
pub const CODE_NESTING: usize = 2_500;
/// The most operators in one expression. Each adds a level to the syntax tree.
pub const CODE_CHAIN: u32 = 20_000;
/// The most `else` branches in one `if`. The parser's time grows with the square of their number.
pub const CODE_BRANCHES: u32 = 4_000;
/// The most labels, or objects, that are nested in each other. The parser's memory grows with the square of the number
/// of equal labels.
pub const CODE_LABELS: usize = 1_000;
/// The most syntax errors that the parser recovers from in one piece of code. It keeps each of them in memory.
pub const CODE_ERRORS: u32 = 500_000;
/// The most tokens that the parser may read for each byte. It reads some twice where the grammar is ambiguous.
pub const PARSE_STEPS_PER_BYTE: u64 = 8;
/// The number of tokens that the parser may read in any file, however small.
pub const PARSE_STEPS_BASE: u64 = 1_000_000;
/// The most stack that one parse may use. This catches recursion that the counts of tokens do not reveal.
pub const PARSE_STACK_BYTES: u64 = 96 * MIB;
/// The size of a worker thread's stack. Only the pages that a deep file touches take memory.
pub const WORKER_STACK_BYTES: u64 = 256 * MIB;
/// The most levels of code inside a string given to `eval` or `Function`.
pub const EVAL_NESTING: usize = 4;

/// The number of steps that decoding the strings of any obfuscated file may take. A string under RC4 takes about 15,000.
pub const DECODE_STEPS_BASE: u64 = 20_000_000;
/// The further steps of decoding for each byte of an obfuscated file.
pub const DECODE_STEPS_PER_BYTE: u64 = 400;
/// The most steps of decoding in one file, however large. They take some seconds.
pub const DECODE_STEPS: u64 = 600_000_000;
/// The most steps for decoding one string.
pub const DECODE_STRING_STEPS: u64 = 10_000_000;
/// The most bytes that a decoder may allocate, and that the decoded strings of one file may have.
pub const DECODE_BYTES: u64 = 64 * MIB;

/// The most steps for working out one value, such as the argument of a `require`.
pub const VALUE_STEPS: u32 = 20_000;
/// The most alternatives for one value. A value with more is widened to a pattern.
pub const VALUE_CHOICES: usize = 256;
/// The most steps of value tracking in one file, for each node of its code.
pub const FILE_STEPS_PER_NODE: u64 = 40;
/// The number of steps of value tracking that any file gets, however small.
pub const FILE_STEPS_BASE: u64 = 1_000_000;
/// The most bytes in a path or specifier that code builds, as on Linux. A longer text counts as unknown.
pub const PATH_BYTES: usize = 4_096;
/// The most edges that the patterns in one file may give. Trying a pattern counts as ten edges.
pub const PATTERN_FITS: usize = 20_000;
/// The number of edges that the patterns of any scan may give, however small. A tree of 20,000 files has about 1,000.
/// Trying 32 files in vain counts as one edge. Past the limit, each file with a pattern gets an equal share.
pub const SCAN_PATTERN_FITS_BASE: usize = 50_000;
/// The further edges that the patterns of a scan may give, for each file in the input.
pub const SCAN_PATTERN_FITS_PER_FILE: usize = 4;
/// The most keys of `exports` that are followed to the same target with a `*`. Each adds a step to the trace of every
/// file that fits.
pub const EXPORT_STAR_KEYS: usize = 16;
/// The most bytes in a file that is hashed although it is not analysed. That takes about a second.
pub const UNREAD_DIGEST_BYTES: u64 = 512 * MIB;

/// The most bytes in a source map. The record contract sets this value.
pub const MAP_BYTES: u64 = 50 * MIB;
/// The most sources in one map. A large application has about 10,000.
pub const MAP_SOURCES: usize = 100_000;
/// The most bundles that modules are recovered for from one source map. A real map serves one bundle.
pub const MAP_BUNDLES: usize = 16;

/// The most bytes in an index of fingerprints. One of 1,000 packages has about 2 MiB.
pub const PACKAGE_INDEX_BYTES: u64 = 1_024 * MIB;
/// The most bytes in a JSON file of a package whose fingerprints are taken.
pub const DATA_BYTES: u64 = 8 * MIB;
/// The most packages that may share a fingerprint. One that more have proves nothing, and is not looked at.
pub const PRINT_PACKAGES: u32 = 12;
/// The most different files, in all versions of all packages, that may share a fingerprint which is looked at.
pub const PRINT_FILES: usize = 256;

/// The most bytes in a native or WASM file. CUDA libraries come near 1 GiB.
pub const BINARY_BYTES: u64 = 2_048 * MIB;
/// The most bytes in a `package.json`, a `tsconfig.json` or a licence file.
pub const MANIFEST_BYTES: u64 = 5 * MIB;
/// The most bytes of scripts and words that are read to follow the commands of one manifest or image. A long
/// entrypoint script has about 20 KiB.
pub const COMMAND_BYTES: usize = 4_194_304;
/// The most folders of an image's `PATH` in which a program is looked up. A real one has about ten.
pub const COMMAND_FOLDERS: usize = 64;
/// The most bytes in a lockfile.
pub const LOCKFILE_BYTES: u64 = 50 * MIB;
/// The most levels of nesting in a JSON or YAML document.
pub const DOCUMENT_NESTING: usize = 64;
/// The most files in a chain of `extends` in `tsconfig.json`.
pub const TSCONFIG_CHAIN: usize = 32;
/// The most `rootDirs`, and the most `moduleSuffixes`, in a `tsconfig.json`. An import may be tried with each of them.
pub const TSCONFIG_LIST: usize = 64;
/// The most symbolic links that are followed for one path, as on Linux.
pub const LINK_HOPS: usize = 40;

/// The most archives or single executables that a file may lie in, beside the input itself. A jar in a war in an ear needs three.
pub const ARCHIVE_DEPTH: usize = 4;
/// The most bytes that all archives of one input may unpack to.
pub const ARCHIVE_BYTES: u64 = 32_768 * MIB;
/// The most bytes that are unpacked for each byte of an archive. Code compresses about tenfold.
pub const ARCHIVE_RATIO: u64 = 200;
/// The number of bytes that any archive may unpack to, however small.
pub const ARCHIVE_BYTES_BASE: u64 = 128 * MIB;
/// The most bytes of the tar files of one input that are decompressed and dropped, to reach the entries after them.
pub const ARCHIVE_SKIPPED_BYTES: u64 = 8_192 * MIB;
/// The most entries in all archives of one input. A large image has some 300,000.
pub const ARCHIVE_ENTRIES: usize = 1_000_000;
/// The most bytes in the cache, unless `--cache-size` says otherwise. A large tree needs about 30 MiB.
pub const CACHE_BYTES: u64 = 512 * MIB;

/// The most positions in an edge's `evidence`, and values in its `arguments`. The record contract sets this value.
pub const EDGE_ITEMS: usize = 8;
/// The most places of one API or import in a bundle that are traced to the packages in it.
pub const FACT_PLACES: usize = 1_000;
/// The most characters in one value of `arguments`. The record contract sets this value.
pub const ARGUMENT_CHARS: usize = 200;
/// The most distinct values in the `argumentSites` of one API in one piece of code. Real code has a few dozen at most.
pub const ARGUMENT_VALUES: usize = 1_000;
/// The most APIs that one file can pass on to the files that import it. `fs` has about a hundred members.
pub const EXPORTED_APIS: usize = 256;
/// The most files through which an API is followed from one export to the next.
pub const EXPORT_HOPS: usize = 8;
/// The most characters in one value of `argumentSites`. A longer value is data, and not a command or a URL.
pub const ARGUMENT_SITE_CHARS: usize = 2_000;
/// The most bytes in one line of a saved scan. A WASM module with 100,000 exports takes about 10 MiB.
pub const RECORD_BYTES: u64 = 256 * MIB;
/// The most bytes in a saved scan that a view reads. Its records take about four times that in memory.
pub const SCAN_BYTES: u64 = 2_048 * MIB;
/// The most bytes in a policy file. The policy of a large tree has about 20 KiB.
pub const POLICY_BYTES: u64 = 5 * MIB;
/// The most patterns of dynamic loads that `why` tests against each file. Any further pattern counts as matching every
/// file.
pub const VIEW_PATTERNS: usize = 1_000;
/// The most steps of chains, or versions of one package, that the entries of one answer share equally. Entries repeat
/// them, so the answer would otherwise grow with the square of a long chain.
pub const VIEW_REPEATS: usize = 10_000;
/// The number of steps or versions that each entry may list, however many entries there are.
pub const VIEW_REPEATS_EACH: usize = 32;
/// The most links of a chain that `report --format json` spells out. A longer chain gives only its last link,
/// so that the answer does not grow with the square of its length.
pub const REPORT_CHAIN_LINKS: usize = 100;
/// The most places that one alert lists. Its subjects are all listed.
pub const ALERT_PLACES: usize = 200;
/// The most bytes in `node-scan.lock`. That of a large tree has about 150 KiB.
pub const LOCK_BYTES: u64 = 64 * MIB;
/// The most bytes in a diff or an audit in Markdown. A comment on GitHub can hold no more.
pub const MARKDOWN_BYTES: usize = 65_536;
/// The most results in a SARIF log. GitHub code scanning drops those past 5,000.
pub const SARIF_RESULTS: usize = 5_000;
/// The most bytes of results in a SARIF log. GitHub accepts 10 MB after compression.
pub const SARIF_BYTES: u64 = 9 * MIB;

/// The most bytes in one file of advisories. One advisory has a few KiB.
pub const ADVISORY_BYTES: u64 = 64 * MIB;
/// The most names in the text of one advisory that are looked up as functions.
pub const ADVISORY_MENTIONS: usize = 24;
/// The most bytes that `audit --update` fetches.
pub const DOWNLOAD_BYTES: u64 = 4_096 * MIB;
/// The most seconds that `audit --update` may take.
pub const DOWNLOAD_SECONDS: u64 = 1_800;

/// The most bytes in a YAML file or Jenkinsfile that a probe reads.
pub const YAML_BYTES: u64 = 10_000_000;
/// The most bytes in a Dockerfile.
pub const DOCKERFILE_BYTES: u64 = 1_000_000;
/// The most bytes in a `.gitignore`. A larger one counts as absent.
pub const IGNORE_BYTES: u64 = 200_000;
/// The most bytes in an `lcov.info`.
pub const COVERAGE_BYTES: u64 = 128 * MIB;
/// The most bytes in a SCIP index. Its messages take about five times that in memory.
pub const INDEX_BYTES: u64 = 1_024 * MIB;
/// The most levels of `extends` in `tsconfig.json` that a probe follows.
pub const PROBE_EXTENDS: usize = 4;
/// The most levels of bases under a kustomization.
pub const KUSTOMIZE_DEPTH: usize = 5;
/// The most files that one kustomization or pipeline leads to, and values files in one Helm chart.
pub const PROBE_FILES: usize = 50;
/// The most warnings from one probe. Past this number, only the first warning of each new kind is kept.
pub const PROBE_WARNINGS: usize = 500;
/// The most seconds that a probe may take, unless `--probe-seconds` says otherwise.
pub const PROBE_SECONDS: u64 = 30;
/// The most seconds that `node --version` may take.
pub const NODE_SECONDS: u64 = 5;
/// The most seconds that one call of git may take.
pub const GIT_SECONDS: u64 = 60;
/// The most bytes of output that are read from a program that node-scan runs.
pub const PROGRAM_BYTES: u64 = 64 * MIB;

/// The most bytes that are kept from the end of a log.
pub const LOG_BYTES: usize = 32_768;

/// The most bytes in a file that `describe` reads or copies. It holds all of the code at once, in about 35 times its
/// size.
pub const DESCRIBE_BYTES: u64 = 16 * MIB;
/// The most steps for working out one value across files.
pub const PROGRAM_VALUE_STEPS: u32 = 2_500;
/// The most steps of `PROGRAM_VALUE_STEPS` that go to the result of one call, or to one of several callers. A value
/// that needs more counts as computed.
pub const PROGRAM_CALL_STEPS: u32 = 200;
/// The most steps in one round over a file, for each node of its code. After that, each value gets a hundredth of its
/// usual steps.
pub const PROGRAM_STEPS_PER_NODE: u64 = 2;
/// The number of steps in one round that any file gets, however small.
pub const PROGRAM_STEPS_BASE: u64 = 50_000;
/// The most alternatives for one value that is worked out across files.
pub const PROGRAM_CHOICES: usize = 64;
/// The most functions that are followed from one export, command or route, and refusals that are listed for it.
pub const REACH_FUNCTIONS: usize = 200;
/// The most values in one exported constant, and bytes of the value of one declaration.
pub const CONSTANT_PARTS: usize = 20_000;
/// The most keys in a descriptor file. One with more counts as data.
pub const DECLARATIONS: usize = 1_000;
/// The most characters in a quote.
pub const QUOTE_CHARS: usize = 300;
/// The most questions to a model, unless `--model-passes` says otherwise.
pub const MODEL_PASSES: usize = 50;
/// The most behaviors in one question to a model.
pub const MODEL_PASS_BEHAVIORS: usize = 5;
/// The most bytes of code in one question to a model.
pub const MODEL_PASS_BYTES: usize = 12_000;
/// The most tokens in one answer from a model.
pub const MODEL_TOKENS: u64 = 4_096;
/// The most bytes in one HTTP reply from a model's server.
pub const MODEL_REPLY_BYTES: u64 = 4 * MIB;
/// The most seconds for one request, as in the clients of OpenAI and Anthropic, unless `--model-seconds` says
/// otherwise.
pub const MODEL_SECONDS: u64 = 600;
/// The most retries of one request to a model, as in the clients of OpenAI and Anthropic.
pub const MODEL_RETRIES: u32 = 2;

/// The most bytes in a `package.json` or `.npmrc` that `fix` reads.
pub const FIX_MANIFEST_BYTES: u64 = 1_048_576;
/// The most bytes in a lockfile that `fix` reads or writes.
pub const FIX_LOCKFILE_BYTES: u64 = 32 * MIB;
/// The most levels of nesting in a lockfile that `fix` reads or writes.
pub const FIX_LOCKFILE_NESTING: usize = 24;
/// The most runs of npm that look for a lower version.
pub const FIX_PROBES: usize = 40;
/// The most seconds for one run of npm, tsc or a script, unless `--step-seconds` says otherwise.
pub const STEP_SECONDS: u64 = 600;

/// The most functions and objects that `reach` tells apart in one variable or property. Further ones escape.
pub const REACH_VALUES: usize = 64;
/// The most variables and properties with more than four values that one value is followed into. Then it escapes.
pub const REACH_SPREAD: u16 = 300;
/// The number of steps after which `REACH_SPREAD` is halved. It is halved again after each further quarter of them.
pub const REACH_FULL_SPREAD_STEPS: u64 = 8_000_000;
/// The most strings and symbols that `reach` tells apart in one place. Further ones count as any string.
pub const REACH_NAMES: u8 = 24;
/// The most nested calls of helper functions that `reach` analyses apart for each caller.
pub const REACH_HELPER_DEPTH: u8 = 3;
/// The most steps that `reach` spends on separate copies of helper functions. After that their callers share one.
pub const REACH_HELPER_STEPS: u64 = 400_000;
/// The most steps of one call graph. Past it, every function of every file that may load counts as `possible`.
pub const REACH_STEPS: u64 = 60_000_000;
