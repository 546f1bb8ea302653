// Loaded into Svelte's server and SvelteKit's `sync`, for what they have no setting for.
const fs = require("node:fs");
const { createRequire, syncBuiltinESMExports } = require("node:module");
const paths = require("node:path");

const { LSPTAPE_SVELTE_WORKSPACE: workspace, LSPTAPE_SVELTE_SCRATCH: scratch } = process.env;

// It loads Vite's config, at which Vite and SvelteKit write files and read them again. Those go in
// the scratch folder. Whatever else a config would write into the workspace is dropped.
function writeElsewhere() {
  const { resolve } = paths;
  paths.resolve = (...parts) => {
    const isOutput = parts.length === 2 && /^(\.svelte-kit$|\.vite-temp\/)/.test(parts[1]);
    return isOutput ? resolve(paths.join(scratch, resolve(...parts))) : resolve(...parts);
  };
  const holds = (folder, path) => `${resolve(path)}/`.startsWith(`${folder}/`);
  const isKept = (path) => typeof path === "string" && holds(workspace, path) && !holds(scratch, path);
  const targets = { writeFile: 0, appendFile: 0, mkdir: 0, rm: 0, rmdir: 0, unlink: 0, copyFile: 1, cp: 1, rename: 1 };
  for (const [name, target] of Object.entries(targets)) {
    const guard = (write, skip) => (...given) => (isKept(given[target]) ? skip : write)(...given);
    fs[name] = guard(fs[name], (...given) => process.nextTick(given.at(-1), null));
    fs[`${name}Sync`] = guard(fs[`${name}Sync`], () => {});
    fs.promises[name] = guard(fs.promises[name], async () => {});
  }
  syncBuiltinESMExports();
}

// It copies its type definitions into the project's node_modules. They are kept in memory instead.
function keepCopiesInMemory(system) {
  const copies = new Map();
  const { readFile, writeFile, fileExists } = system;
  system.readFile = (path, ...more) => copies.get(path) ?? readFile(path, ...more);
  system.fileExists = (path) => copies.has(path) || fileExists(path);
  system.writeFile = (path, text, ...more) =>
    path.includes(".svelte2tsx-language-server-files")
      ? copies.set(path, text)
      : writeFile(path, text, ...more);
}

// The route types in the project may be old. Those of route_types.py are read in their place.
function readFreshTypes(system) {
  for (const name of ["readFile", "fileExists", "directoryExists"]) {
    const read = system[name];
    system[name] = (path, ...more) =>
      (path.includes("/.svelte-kit/types/") && read(`${scratch}/types${path}`, ...more)) || read(path, ...more);
  }
}

// It waits 200 ms before each pull, in case someone is still typing. A sweep would pay that for
// every component.
function answerAtOnce() {
  const wait = globalThis.setTimeout;
  const isPause = (ms) => ms === 200 && /new Promise.*\n.*\/src\/server\.js/.test(new Error().stack);
  globalThis.setTimeout = Object.assign(
    (callback, ms, ...more) => wait(callback, isPause(ms) ? 0 : ms, ...more),
    wait,
  );
}

// The programs that the server starts inherit NODE_OPTIONS.
if (/svelteserver$|svelte-language-server/.test(process.argv[1])) {
  const system = createRequire(fs.realpathSync(process.argv[1]))("typescript").sys;
  keepCopiesInMemory(system);
  readFreshTypes(system);
  writeElsewhere();
  answerAtOnce();
} else if (/svelte-kit\.js$/.test(process.argv[1])) {
  writeElsewhere();
}
