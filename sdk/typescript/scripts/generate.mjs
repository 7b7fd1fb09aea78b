// Reads a gateway's /openapi.json on stdin, and prints the types that this client uses.
import { json } from "node:stream/consumers";
import openapiTS, { astToString } from "openapi-typescript";

const { openapi, info, paths, components } = await json(process.stdin);
const events = paths["/stream"].post.responses[200].content["text/event-stream"].schema;
const all = { ...components.schemas, StreamEvent: events };

const used = new Set(["RunBody", "ServerInfo", "StreamEvent", "TaskSpec"]);
for (const name of used) {
  for (const [, inner] of JSON.stringify(all[name]).matchAll(/"#\/components\/schemas\/(.+?)"/g)) {
    used.add(inner);
  }
}

// A title just repeats a name, and would become a comment.
const untitled = (key, value) => (key === "title" && typeof value === "string" ? undefined : value);
const schemas = Object.fromEntries([...used].sort().map((name) => [name, all[name]]));
const document = { openapi, info, components: JSON.parse(JSON.stringify({ schemas }, untitled)) };
const types = await openapiTS(document, { defaultNonNullable: false });
process.stdout.write(`// Made by scripts/generate.mjs from /openapi.json.\n${astToString(types)}`);
