// node submit.mjs ENDPOINT TOKEN < TASK.json
// Prints the task's events, each as a line of JSON with `id`, `type` and `data`.
import { json } from "node:stream/consumers";

import { AgentClient } from "../../sdk/typescript/dist/node/index.js";

const [endpoint, token] = process.argv.slice(2);
for await (const event of new AgentClient(endpoint, { token }).stream(await json(process.stdin))) {
  console.log(JSON.stringify(event));
}
