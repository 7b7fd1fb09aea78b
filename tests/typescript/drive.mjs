// Lets the Python tests call this SDK's file handling: a line of JSON in, and a line out.
import fs from "node:fs";
import { createInterface } from "node:readline";

import { save } from "../../sdk/typescript/dist/node/download.js";
import { pack } from "../../sdk/typescript/dist/node/pack.js";
import { isSafe } from "../../sdk/typescript/dist/node/places.js";

const ACTIONS = {
  async pack(path, exclude, tar) {
    const archive = await pack(path, { exclude });
    await fs.promises.writeFile(tar, archive.chunks());
    await archive.remove();
    return [archive.skipped, archive.source];
  },
  save: (tar, folder, beganMs) =>
    save(fs.createReadStream(tar), folder, undefined, beganMs ?? undefined),
  isSafe,
};

for await (const line of createInterface(process.stdin)) {
  const { action, given, env } = JSON.parse(line);
  process.env = env;
  try {
    console.log(JSON.stringify({ result: await ACTIONS[action](...given) }));
  } catch (error) {
    console.log(JSON.stringify({ code: error.code ?? null, message: error.message }));
  }
}
