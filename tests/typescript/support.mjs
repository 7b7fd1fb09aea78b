// What the tests share. test_node.py starts the gateway, and describes it in GATEWAY.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import * as node from "../../sdk/typescript/dist/node/index.js";
import * as web from "../../sdk/typescript/dist/web.js";

export const gateway = JSON.parse(process.env.GATEWAY);
export const token = { token: gateway.token };
export const keyPair = { accessKey: gateway.access_key, secretKey: gateway.secret_key };
export const observer = new node.AgentClient(gateway.url, token);

/** Each makes a client of an http(s) URL. */
export const WAYS = {
  http: (url, options) => new node.AgentClient(url, options),
  websocket: (url, options) => new node.AgentClient(`${url.replace("http", "ws")}/rpc`, options),
  fetch: (url, options) => new web.AgentClient(url, options),
};

export function shell(command, fields = {}) {
  const calls = [{ name: "shell_command", arguments: { command } }];
  return { calls, tools: ["shell_command"], timeouts: { toolMs: 170_000 }, ...fields };
}

export async function all(events) {
  const list = [];
  for await (const event of events) list.push(event);
  return list;
}

export async function statuses(sessionId) {
  const { tasks } = await observer.request("GET", `/v1/tasks?session_id=${sessionId}`);
  return tasks.map((task) => task.status).join();
}

export async function eventually(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error("the condition never came true");
    await sleep(20);
  }
}

export function folderOf(t, files = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "sdk-")));
  t.after(() => fs.rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true });
    fs.writeFileSync(join(root, name), content);
  }
  return root;
}

/** Serves on loopback until the test ends, and gives the URL. */
export async function listen(t, server, scheme = "http") {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

/** Leads to the gateway. `fate` sees each piece of its answers, and may say "cut" or "drop". */
export function relay(t, fate) {
  const join = (near) => {
    const far = net.connect(new URL(gateway.url).port, "127.0.0.1").on("error", () => {});
    near.on("close", () => far.destroy()).pipe(far);
    far.on("close", () => near.destroy());
    far.on("data", (piece) => {
      const verdict = fate(piece.toString());
      if (verdict === "cut") near.destroy();
      else if (verdict !== "drop") near.write(piece);
    });
  };
  return listen(t, net.createServer(join));
}
