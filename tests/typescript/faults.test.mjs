import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { describe, test } from "node:test";
import tls from "node:tls";

import { parse } from "../../sdk/typescript/dist/events.js";
import { Retries } from "../../sdk/typescript/dist/retries.js";
import * as sdk from "../../sdk/typescript/dist/web.js";
import { all, gateway, keyPair, listen, relay, shell, statuses, token, WAYS } from "./support.mjs";

/** Cuts the connection at the first piece that has this text. */
function cutOnceAt(text) {
  const fate = (piece) => !fate.hasCut && (fate.hasCut = piece.includes(text)) && "cut";
  return fate;
}

function answering(t, ...answers) {
  const server = http.createServer((_, response) => {
    const [status, body, headers] = answers.shift();
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  return listen(t, server);
}

for (const [way, connect] of Object.entries(WAYS)) {
  describe(way, { concurrency: true }, () => {
    test("a task whose answer was lost is not run again", async (t) => {
      const [fate, sessionId] = [cutOnceAt('"receipt"'), randomUUID()];
      const client = connect(await relay(t, fate), keyPair);
      const call = await client.run("echo once >> log; cat log", { sessionId });
      assert.deepEqual([fate.hasCut, call.stdout], [true, "once\n"]);
      assert.equal(await statuses(sessionId), "completed");
    });

    test("a detached stream goes on after a cut, with each event once", async (t) => {
      const fate = cutOnceAt("tool_result");
      const client = connect(await relay(t, fate), keyPair);
      const ids = [];
      for await (const event of client.stream(shell("echo a; sleep 1; echo b", { detach: true }))) {
        assert.equal(event.id, ids.push(event.id));
        if (event.type === "tool_result") assert.equal(event.data.stdout, "a\nb\n");
      }
      assert.ok(fate.hasCut && ids.length >= 5);
    });

    test("a stream that stays cut throws", async (t) => {
      const url = await relay(t, (piece) => piece.includes('"receipt"') && "cut");
      const client = connect(url, { ...token, retries: 1 });
      await assert.rejects(all(client.stream(shell("true"))), sdk.ConnectionLostError);
    });

    test("a gateway that falls silent is an idle timeout", async (t) => {
      let isSilent = false;
      const url = await relay(t, (piece) => (isSilent ||= piece.includes("tool_call")) && "drop");
      const client = connect(url, { ...token, idleTimeout: 1 });
      await assert.rejects(all(client.stream(shell("true"))), sdk.IdleTimeoutError);
    });

    test("a handshake that never ends is a connect timeout", async (t) => {
      const url = await listen(t, net.createServer(), "https");
      const client = connect(url, { ...token, connectTimeout: 0.1, retries: 0 });
      await assert.rejects(client.run("true"), sdk.ConnectTimeoutError);
    });

    test("TLS is checked", async (t) => {
      const pem = fs.readFileSync(gateway.certificate);
      const server = tls.createServer({ key: pem, cert: pem }, (near) => {
        const far = net.connect(new URL(gateway.url).port, "127.0.0.1");
        for (const side of [near, far]) side.on("error", () => {});
        near
          .on("close", () => far.destroy())
          .pipe(far)
          .pipe(near);
      });
      const url = await listen(t, server, "https");
      const untrusted = { name: "FumehoodError", message: /NODE_EXTRA_CA_CERTS/ };
      await assert.rejects(connect(url, token).serverInfo(), untrusted);
      const plain = connect(gateway.url.replace("http", "https"), token);
      await assert.rejects(plain.serverInfo(), /does not speak TLS/);
      if (way === "fetch") return;
      const client = connect(url, { ...keyPair, caFile: gateway.authority });
      assert.equal((await client.run("echo 1")).stdout, "1\n");
    });

    test("no redirect is followed", async (t) => {
      const url = await answering(t, [307, {}, { Location: `${gateway.url}/v1/info` }]);
      await assert.rejects(
        connect(url, keyPair).serverInfo(),
        /answered 307, and not as a gateway/,
      );
    });
  });
}

test("a proxy's 502 and a busy gateway are tried again, and another API is refused", async (t) => {
  const busy = [429, { error: { code: "busy", message: "later" } }];
  const url = await answering(t, [502, "down"], busy, [200, { version: "9", api_versions: [7] }]);
  await assert.rejects(WAYS.http(url, token).run("true"), sdk.IncompatibleError);
});

test("an upload that is not read is an idle timeout, but a quiet /run is not", async (t) => {
  const url = await listen(t, net.createServer({ pauseOnConnect: true }));
  const deaf = WAYS.http(url, { ...token, idleTimeout: 0.1 });
  await assert.rejects(deaf.upload(Buffer.alloc(64 << 20)), sdk.IdleTimeoutError);

  const server = http.createServer((_, response) => setTimeout(() => response.end("{}"), 1500));
  const patient = WAYS.http(await listen(t, server), { ...token, idleTimeout: 1 });
  assert.deepEqual(await patient.request("POST", "/run", shell("true")), {});
});

test("aborting ends the pause between attempts", async (t) => {
  const url = await answering(t, [429, { error: { code: "busy", message: "later" } }]);
  const signal = AbortSignal.timeout(200);
  await assert.rejects(WAYS.http(url, token).run("true", { signal }), { name: "TimeoutError" });
});

test("events survive any split, and a stream with a gap or no end throws", async () => {
  const sent = (id, type) => `event: ${type}\ndata: {"text":"猫: 😀"}\nid: ${id}\n\n`;
  const read = (text) => {
    const bytes = [...Buffer.from(text)].map((byte) => Uint8Array.of(byte));
    return all(new Retries(0).ofStream(() => parse(bytes)));
  };
  const whole = `${sent(1, "token")}: heartbeat\n\n${sent(2, "final")}`;
  assert.equal((await read(whole)).map((event) => event.content).join(), "猫: 😀,猫: 😀");
  await assert.rejects(read(whole.slice(0, -1)), sdk.ConnectionLostError);
  await assert.rejects(read(sent(1, "token") + sent(3, "final")), /was not kept/);
});
