// Passes OpenCode's events to lsptape. `lsptape init opencode` writes this file, and replaces it.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const COMMAND = "lsptape hook opencode";
const CONNECT_MS = 10_000;
const LISTING_MS = 500;
const POLL_MS = 25;

// Resolves to what the model should hear, if anything. Never rejects.
function hook(event) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { stdio: ["pipe", "pipe", "ignore"] });
    let output = "";
    child.stdout.on("data", (data) => (output += data));
    child.on("error", () => resolve(""));
    child.on("close", () => resolve(output));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then((output) => JSON.parse(output))
    .then((answer) => answer.reason ?? answer.hookSpecificOutput.additionalContext)
    .catch(() => undefined);
}

// OpenCode calls its model without waiting for MCP servers, so the first step would lack the tool.
async function toolIsListed(context) {
  let deadline = Date.now() + CONNECT_MS;
  while (Date.now() < deadline) {
    if ((await context.tool.list()).some((tool) => tool.id === "lsptape_lsp")) return;
    const server = (await context.mcp.list()).data.find((each) => each.name === "lsptape");
    if (server?.status.status !== "pending") deadline = Math.min(deadline, Date.now() + LISTING_MS);
    await sleep(POLL_MS);
  }
}

export default {
  id: "lsptape",
  async setup(context) {
    const cwd = context.location.directory;
    const sessions = new Set();
    const heldBack = new Set();
    let listed;

    // A sub-agent has a session of its own, which belongs on the tape of the one that started it.
    async function tell(name, { sessionID, agent }, fields = {}) {
      const own = await context.session.get({ sessionID });
      let top = own;
      while (top.parentID) top = await context.session.get({ sessionID: top.parentID });
      sessions.add(top.id);
      return hook({
        hook_event_name: name,
        session_id: top.id,
        agent_id: own.parentID ? sessionID : undefined,
        permission_mode: (agent ?? own.agent) === "plan" ? "plan" : "default",
        cwd,
        ...fields,
      });
    }

    const tool = (call) => ({ tool_name: call.tool, tool_input: call.input, tool_use_id: call.id });
    const say = ({ sessionID }, text, resume) =>
      text && context.session.synthetic({ sessionID, text, resume });
    // A fault here must not fail the agent's step.
    const on = (domain, name, handle) => domain.hook(name, (event) => handle(event).catch(() => {}));

    await on(context.session, "prompt", async (event) => {
      heldBack.delete(event.sessionID);
      await say(event, await tell("UserPromptSubmit", event), false);
      await (listed ??= toolIsListed(context));
    });
    await on(context.tool, "execute.before", async (call) => {
      await tell("PreToolUse", call, tool(call));
    });
    await on(context.tool, "execute.after", async (call) => {
      if (call.status !== "completed") {
        await say(call, await tell("PostToolUseFailure", call, tool(call)), false);
        return;
      }
      const text = await tell("PostToolUse", call, tool(call));
      if (!text) return;
      const { content = JSON.stringify(call.result.output ?? "") } = call.result;
      const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
      call.result = { ...call.result, content: [...parts, { type: "text", text }] };
    });
    await on(context.session, "compaction", async (event) => {
      await tell("PostCompact", event);
    });
    await on(context.session, "experimental.idle", async (event) => {
      const text = await tell("Stop", event, { stop_hook_active: heldBack.has(event.sessionID) });
      if (text) heldBack.add(event.sessionID);
      await say(event, text, true);
    });

    return async () => {
      for (const id of sessions) await hook({ hook_event_name: "SessionEnd", session_id: id, cwd });
    };
  },
};
