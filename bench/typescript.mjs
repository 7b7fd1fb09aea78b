// Prints each way's samples, in milliseconds. The ways take turns, so that they meet the same noise.
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { AgentClient } from "../sdk/typescript/dist/node/index.js";
import { AgentClient as FetchClient } from "../sdk/typescript/dist/web.js";

const { url, rpcUrl, key, task, rounds, pauseMs } = await json(process.stdin);
const token = { token: key.token };
const keyPair = { accessKey: key.access_key, secretKey: key.secret_key };

function bare() {
  const options = { method: "POST", headers: { Authorization: `Bearer ${key.token}` } };
  return new Promise((resolve, reject) => {
    const request = http.request(`${url}/run`, options, (answer) => resolve(json(answer)));
    request.on("error", reject).end(JSON.stringify(task));
  });
}

const through = (client) => () => client.submitTask(task);
const ways = Object.entries({
  "`/run`, by `node:http`": bare,
  "SDK, HTTP": through(new AgentClient(url, token)),
  "SDK, HTTP, signed": through(new AgentClient(url, keyPair)),
  "SDK, WebSocket": through(new AgentClient(rpcUrl, token)),
  "SDK, WebSocket, signed": through(new AgentClient(rpcUrl, keyPair)),
  "SDK for the web, `fetch` and SSE": through(new FetchClient(url, token)),
});

const samples = Object.fromEntries(ways.map(([name]) => [name, []]));
for (let round = 0; round <= rounds; round++) {
  for (const [name, call] of ways) {
    await sleep(pauseMs);
    const began = performance.now();
    const { status } = await call();
    if (round > 0) samples[name].push(performance.now() - began);
    if (status !== "completed") throw new Error(`the task went wrong: ${name}`);
  }
}
console.log(JSON.stringify(samples));
