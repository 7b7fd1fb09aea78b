/** A stream kept in a temporary file, which only this user can read. */

import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export type Chunks = AsyncIterable<Uint8Array>;

export const CHUNK = 1 << 18;

export async function spool(source: Chunks) {
  const folder = await fs.mkdtemp(join(tmpdir(), "fumehood-"));
  const path = join(folder, "spool");
  const remove = () => fs.rm(folder, { recursive: true, force: true });
  try {
    await fs.writeFile(path, joined(source));
    const read = () => createReadStream(path, { highWaterMark: CHUNK });
    return { size: (await fs.stat(path)).size, read, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

/** A tar of small files comes in many small pieces, and each write is a trip to another thread. */
async function* joined(chunks: Chunks): Chunks {
  let [pending, size]: [Uint8Array[], number] = [[], 0];
  for await (const chunk of chunks) {
    pending.push(chunk);
    if ((size += chunk.length) < CHUNK) continue;
    yield Buffer.concat(pending);
    [pending, size] = [[], 0];
  }
  yield Buffer.concat(pending);
}

export async function* watched(chunks: Chunks, see: (chunk: Uint8Array) => unknown): Chunks {
  for await (const chunk of chunks) {
    see(chunk);
    yield chunk;
  }
}
