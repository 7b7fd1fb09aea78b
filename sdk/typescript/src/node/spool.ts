/** A stream kept in a temporary file, which only this user can read. */

import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export type Chunks = AsyncIterable<Uint8Array>;

export async function spool(source: Chunks) {
  const folder = await fs.mkdtemp(join(tmpdir(), "fumehood-"));
  const path = join(folder, "spool");
  const remove = () => fs.rm(folder, { recursive: true, force: true });
  try {
    await fs.writeFile(path, source);
    const read = () => createReadStream(path, { highWaterMark: 1 << 18 });
    return { size: (await fs.stat(path)).size, read, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

export async function* watched(chunks: Chunks, see: (chunk: Uint8Array) => unknown): Chunks {
  for await (const chunk of chunks) {
    see(chunk);
    yield chunk;
  }
}
