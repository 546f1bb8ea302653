// Lints texts with a project's ESLint, for eslint_server.py. Each line of input and output is JSON.
// Its arguments are the path of `eslint`, and `flat` or `legacy` for the kind of configuration.
"use strict";

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { Session } = require("node:inspector");
const paths = require("node:path");
const { createInterface } = require("node:readline");
const { fileURLToPath } = require("node:url");

// With more files changed than this, a new start is quicker than showing it each.
const MAX_REFRESHED = 20;
const SOURCE = /\.([cm]?[jt]sx?|vue|svelte|astro)$/;

const [program, kind] = process.argv.slice(2);
const { existsSync, readdirSync, readFileSync, statSync } = fs;
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr); // A configuration may print.

// What ESLint and its plugins have read stays in their memory: each file, with its stamp of then.
const settings = new Map();
const sources = new Map();
// So does what they have not found: each path that was missing, and each folder with its entries.
const missing = new Set();
const listings = new Map();
let reading = settings;
let eslint;
// Whether this folder is ignored, by the list of outer folders that were asked.
const ignoredBy = new Map();

function stamp(path) {
  const status = statSync(path, { throwIfNoEntry: false });
  return status ? `${status.ctimeMs} ${status.size}` : "";
}

// Leaves out what no import or `include` can mean, such as a log or an editor's backup.
function entries(folder) {
  const counts = (each) => !each.isFile() || SOURCE.test(each.name) || each.name.endsWith(".json");
  try {
    return readdirSync(folder, { withFileTypes: true }).filter(counts).map((each) => each.name).join("/");
  } catch {
    return "";
  }
}

function isFollowed(path) {
  return !`${path}/`.includes("/node_modules/") && !path.startsWith("/proc/");
}

function note(path, files, describe = stamp) {
  if (isFollowed(path) && !files.has(path)) files.set(path, describe(path));
}

// Calls `listener` before each call of a function of `fs`, so that a change in between is not lost.
function spy(name, listener) {
  const original = fs[name];
  fs[name] = (path, ...options) => {
    if (typeof path === "string" && isFollowed(paths.resolve(path))) listener(paths.resolve(path));
    return original(path, ...options);
  };
}

for (const name of ["accessSync", "existsSync", "lstatSync", "statSync"]) {
  spy(name, (path) => existsSync(path) || missing.add(path));
}
spy("readFileSync", (path) => (existsSync(path) ? note(path, reading) : missing.add(path)));
spy("readdirSync", (path) => note(path, listings, entries));

// ES modules are not read through `fs`, and only the debugger lists them.
function noteModules() {
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => {
    if (url.startsWith("file:")) note(fileURLToPath(url), settings);
  });
  session.post("Debugger.enable");
  session.disconnect();
}

function changed(files, describe = stamp) {
  return [...files.keys()].filter((path) => files.get(path) !== describe(path));
}

function textOnDisk(path) {
  return existsSync(path) ? readFileSync(path, "utf8").replace(/^\uFEFF/, "") : "";
}

function fromESLint(name) {
  const folders = [paths.dirname(fs.realpathSync(program)), process.cwd()];
  return require(require.resolve(name, { paths: folders }));
}

async function load(options) {
  const { loadESLint, ESLint } = fromESLint("eslint");
  if (loadESLint) return new (await loadESLint({ useFlatConfig: kind === "flat" }))(options);
  return new (kind === "flat" ? fromESLint("eslint/use-at-your-own-risk").FlatESLint : ESLint)(options);
}

// Whether `eslint .` in the `outer` folders never comes to this one. Another process asks the nearest,
// since plugins keep state: typescript-eslint fails once it has seen two configurations.
function isIgnored(outer) {
  const key = outer.join("\0");
  if (outer.length && !ignoredBy.has(key)) {
    const input = `${JSON.stringify({ folder: process.cwd(), outer: outer.slice(1) })}\n`;
    const reply = JSON.parse(execFileSync(process.execPath, process.argv.slice(1), { cwd: outer[0], input }));
    if (reply.error) throw new Error(reply.error);
    for (const [path, stamped] of reply.settings) note(path, settings, () => stamped);
    ignoredBy.set(key, reply.isIgnored);
  }
  return ignoredBy.get(key) ?? false;
}

// ESLint tells only whether a file is ignored. An exception for one fails just if its folder is.
async function judgeFolder(folder, outer) {
  const overrideConfigFile = await (await load()).findConfigFile();
  const judge = await load({ overrideConfigFile, overrideConfig: { ignores: ["!**/probe.js"] } });
  const verdict = isIgnored(outer) || (await judge.isPathIgnored(paths.join(folder, "probe.js")));
  noteModules();
  return { isIgnored: verdict, settings: [...settings] };
}

// The file's configuration, unless `eslint .` would pass over it.
async function configFor(path) {
  if (await eslint.isPathIgnored(path)) return undefined;
  const config = await eslint.calculateConfigForFile(path);
  const isReadable = kind === "flat" || config.parser || /\.[cm]?jsx?$/.test(path);
  return isReadable ? config : undefined;
}

async function lintText(path, text, config) {
  const results = await eslint.lintText(text, { filePath: path });
  const { project, projectService } = (config.languageOptions ?? config).parserOptions ?? {};
  if (project || projectService) {
    // The type checker now has this text, and would judge other files by it.
    sources.set(path, text === textOnDisk(path) ? stamp(path) : "given");
  } else {
    sources.delete(path);
  }
  return results;
}

// Shows it the other files that have changed. Returns whether that was possible.
async function refresh(except) {
  // Linting a new file would not make the type checker look again for an import that it missed.
  if ([...missing].some(existsSync) || changed(listings, entries).length) return false;
  const stale = changed(sources).filter((path) => path !== except);
  if (changed(settings).length || stale.length > MAX_REFRESHED) return false;
  for (const path of stale) {
    const config = SOURCE.test(path) && stamp(path) && (await configFor(path));
    if (!config) return false;
    await lintText(path, textOnDisk(path), config);
  }
  return true;
}

// ESLint keeps suppressions where it is run, which may be any folder from this one to the repository's.
function suppressions(path, folder) {
  const files = JSON.parse(textOnDisk(paths.join(folder, "eslint-suppressions.json")) || "{}");
  const above = paths.dirname(folder);
  const isTop = above === folder || existsSync(paths.join(folder, ".git"));
  return files[paths.relative(folder, path)] ?? (isTop ? {} : suppressions(path, above));
}

// As on the command line, a rule's errors in a file are suppressed until they pass their count.
function unsuppressed(path, messages) {
  const counts = suppressions(path, process.cwd());
  const errors = (rule) => messages.filter((each) => each.ruleId === rule && each.severity === 2);
  const rules = Object.keys(counts).filter((rule) => errors(rule).length <= counts[rule].count);
  return messages.filter((each) => each.severity !== 2 || !rules.includes(each.ruleId));
}

function diagnostic(message, text) {
  const place = (line = 1, column = 1) => ({
    line: Math.max(line - 1, 0),
    character: Math.max(column - 1, 0),
  });
  const placeAt = (offset) => {
    const lines = text.slice(0, Math.max(offset, 0)).split(/\r\n|\r|\n/);
    return place(lines.length, lines.at(-1).length + 1);
  };
  const code = message.ruleId ?? (message.fatal ? undefined : "directive");
  const fixes = [{ desc: `Fix ${code}`, fix: message.fix }, ...(message.suggestions ?? [])];
  const start = place(message.line, message.column);
  return {
    range: { start, end: message.endLine ? place(message.endLine, message.endColumn) : start },
    severity: message.severity === 2 ? 1 : 2,
    source: "eslint",
    code,
    message: message.message,
    data: fixes
      .filter(({ fix }) => fix)
      .map(({ desc, fix }) => ({
        title: desc,
        edit: { range: { start: placeAt(fix.range[0]), end: placeAt(fix.range[1]) }, newText: fix.text },
      })),
  };
}

async function answer({ path, text, folder, outer }) {
  if (folder) return judgeFolder(folder, outer);
  if (!path) return { name: "eslint", version: fromESLint("eslint").ESLint.version };
  if (eslint && !(await refresh(path))) return { outdated: true };
  eslint ??= await load();
  if (isIgnored(outer)) return { items: [] };
  const config = await configFor(path);
  if (reading === settings) noteModules();
  reading = sources;
  const results = config ? await lintText(path, text, config) : [];
  const messages = results.flatMap((result) => result.messages);
  const rules = eslint.getRulesMetaForResults?.(results) ?? {};
  const isFormatting = ({ ruleId }) => rules[ruleId]?.type === "layout" && rules[ruleId].fixable;
  const items = unsuppressed(path, messages).filter((each) => !isFormatting(each));
  return { items: items.map((each) => diagnostic(each, text)) };
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = await answer(JSON.parse(line)).catch((error) => ({
      error: String(error?.message ?? error),
    }));
    write(`${JSON.stringify(reply)}\n`);
  }
  process.exit();
})();
