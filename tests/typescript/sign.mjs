// Takes [{key, timestamp, body, text?}] on stdin. For each, prints what the SDK would send, the
// canonical form that it would sign, and its signature of `text` or else of that form.
import { json } from "node:stream/consumers";

import { canonical, signature, toJson } from "../../sdk/typescript/dist/signing.js";

async function sign({ key, timestamp, body, text = canonical(body) }) {
  const signed = await signature(key, timestamp, text);
  return { sent: toJson(body), canonical: canonical(body), signature: signed };
}

console.log(JSON.stringify(await Promise.all((await json(process.stdin)).map(sign))));
