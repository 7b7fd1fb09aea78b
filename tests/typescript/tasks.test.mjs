import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { inspect } from "node:util";

import { AgentClient, ToolTimeoutError, TotalTimeoutError } from "../../sdk/typescript/dist/web.js";
import { all, eventually, gateway, keyPair, shell, statuses, token, WAYS } from "./support.mjs";

const ODD = { "😀": [1e-7, 0.1, -0, 1e21], ｚ: "猫\u2028\0", 10: null, 9: true };

for (const [way, connect] of Object.entries(WAYS)) {
  describe(way, () => {
    const client = connect(gateway.url, keyPair);

    test("a call gives its result, by token and by signature", async () => {
      for (const each of [client, connect(gateway.url, token)]) {
        const fields = { env: { mixedCase_NAME: "猫" }, sandbox: { readOnlyWorkspace: true } };
        const call = await each.run("echo $mixedCase_NAME; exit 3", fields);
        assert.deepEqual([call.status, call.exitCode, call.stdout], ["error", 3, "猫\n"]);
        assert.throws(() => call.check(), { code: "error" });
      }
    });

    test("a denial or a bad argument is a result, and a bad task throws", async () => {
      assert.equal((await client.call("python", { code: "1" }, { tools: [] })).status, "denied");
      assert.match((await client.call("python", { code: "1", ...ODD })).reason, /unknown/);
      const refused = { code: "invalid_request", message: /session_id/ };
      await assert.rejects(client.submitTask(shell("true", { sessionID: "a" })), refused);
      await assert.rejects(all(client.stream(shell("true", { sessionId: "/" }))), refused);
    });

    test("a model's work comes as a result, and as events", async () => {
      const task = await client.submitTask("Add", { tools: ["python"] });
      assert.deepEqual([task.result, task.check().calls[0].stdout], ["It is 5。", "5\n"]);
      const events = await all(client.submitTaskStream("Add", { tools: ["python"] }));
      const call = events.find((event) => event.type === "tool_call");
      assert.deepEqual([call.toolName, call.arguments], ["python", { code: "print(2 + 3)" }]);
      assert.deepEqual([events.at(-1).type, events.at(-1).content], ["answer", "It is 5。"]);
    });

    test("output is exact, also past a megabyte", async () => {
      const command = String.raw`printf 'a\377\n\n\342\200\250'; yes 猫 | head -c 3000000`;
      const events = await all(client.stream(shell(command)));
      const output = events.filter((event) => event.type === "tool_output").map((e) => e.output);
      const expected = [Buffer.of(97, 255), Buffer.from(`\n\n\u2028${"猫\n".repeat(750_000)}`)];
      assert.ok(Buffer.concat(output).equals(Buffer.concat(expected)));
      assert.equal(events.at(-1).data.status, "completed");
    });

    test("the tool's and the task's timeouts are distinct errors", async () => {
      const call = await client.run("sleep 600", { timeouts: { toolMs: 50 } });
      assert.throws(() => call.check(), ToolTimeoutError);
      const task = shell("sleep 600", { timeouts: { totalMs: 50 } });
      await assert.rejects(client.submitTask(task), TotalTimeoutError);
      await assert.rejects(all(client.submitTaskStream(task)), TotalTimeoutError);
    });

    test("to leave a stream, or to abort, cancels the task", async () => {
      const [left, aborted, closer] = [randomUUID(), randomUUID(), new AbortController()];
      for await (const _ of client.stream(shell("sleep 600", { sessionId: left }))) break;
      const running = client.run("sleep 600", { sessionId: aborted, signal: closer.signal });
      await eventually(async () => (await statuses(aborted)) === "running");
      closer.abort();
      await assert.rejects(running, { name: "AbortError" });
      for (const id of [left, aborted]) {
        await eventually(async () => (await statuses(id)) === "cancelled");
      }
    });

    test("a detached task can be seen and cancelled", async () => {
      const id = await client.startTask(shell("sleep 600"));
      assert.equal((await client.getTask(id)).status, "running");
      assert.equal(await client.cancelTask(id), "cancelled");
      await assert.rejects(client.getTask(".."), { code: "not_found" });
    });

    test("like requests in one instant all pass", async () => {
      const infos = await Promise.all(Array.from({ length: 20 }, () => client.serverInfo()));
      assert.ok(infos.every((info) => info.apiVersions.includes(1)));
      assert.equal((await client.listTools("openai"))[0].type, "function");
    });

    test("a wrong key and an oversized task are refused", async () => {
      const stranger = connect(gateway.url, { ...keyPair, secretKey: "0".repeat(64) });
      await assert.rejects(stranger.run("true"), { code: "unauthenticated" });
      const files = { big: "猫".repeat(400_000) };
      await assert.rejects(client.run("true", { files }), { code: "too_large" });
    });
  });
}

test("what is wrong with a client's arguments is said at once", async () => {
  assert.throws(() => new AgentClient("localhost:8338", token), /must begin with http/);
  assert.throws(() => new AgentClient(gateway.url, {}), /give a token/);
  assert.throws(() => new AgentClient(gateway.url), /give a token/);
  assert.throws(() => new AgentClient(gateway.url, { token: "a\nb" }), /stray/);
  assert.throws(() => new AgentClient("ws://127.0.0.1/rpc", token), /needs Node/);
  const client = new AgentClient(gateway.url, token);
  await assert.rejects(client.call("python", { code: NaN }), /code is NaN/);
  await assert.rejects(client.run("true", { upload: "." }), /needs Node/);
});

test("no client is made that would send a token across a network in the clear", () => {
  for (const connect of Object.values(WAYS)) {
    for (const url of ["http://gateway.test", "http://127.0.0.1.test", "http://localhost@a.test"]) {
      assert.throws(() => connect(url, token), /in the clear/);
      connect(url, { ...token, allowPlaintext: true });
      connect(url, keyPair);
    }
    for (const url of ["https://gateway.test", "http://LOCALHOST:1", "http://[::1]"]) {
      connect(url, token);
    }
  }
});

test("a client that is logged shows no secret", () => {
  assert.ok(!inspect(WAYS.websocket(gateway.url, token), { depth: 9 }).includes(token.token));
});
