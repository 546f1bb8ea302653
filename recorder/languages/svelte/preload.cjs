// Loaded into Svelte's server, for two things that it has no setting for.
const { realpathSync } = require("node:fs");
const { createRequire } = require("node:module");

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
  keepCopiesInMemory(createRequire(realpathSync(process.argv[1]))("typescript").sys);
  answerAtOnce();
}
