/** An upload, packed into a temporary file in flat memory. */

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";

import type { Archive, UploadOptions } from "../platform.js";
import { type Member, select } from "./select.js";
import { type Chunks, spool, watched } from "./spool.js";

export async function pack(path: string, options: UploadOptions): Promise<Archive> {
  const { members, skipped } = await select(path, options.exclude);
  const [archive, hash] = [tar.pack(), createHash("sha256")];
  fill(archive, members).catch((error) => archive.destroy(error));
  const { size, read, remove } = await spool(
    watched(archive as Chunks, (chunk) => {
      options.signal?.throwIfAborted();
      hash.update(chunk);
    }),
  );
  const chunks = () => watched(read(), (chunk) => options.progress?.(chunk.length));
  return { size, sha256: hash.digest("hex"), skipped, chunks, remove };
}

async function fill(archive: tar.Pack, members: Member[]): Promise<void> {
  for (const { path, name, status, target } of members) {
    const header = { name, mode: status.mode & 0o777, mtime: status.mtime };
    if (target) archive.entry({ ...header, type: "symlink", linkname: target });
    else if (status.isDirectory()) archive.entry({ ...header, type: "directory" });
    else await pipeline(read(path, status.size), archive.entry({ ...header, size: status.size }));
  }
  archive.finalize();
}

async function* read(path: string, size: number) {
  if (size === 0) return;
  const file = createReadStream(path, { end: size - 1, highWaterMark: Math.min(size, 1 << 18) });
  yield* file;
  if (file.bytesRead < size) throw new Error(`${path} changed while it was being read; try again`);
}
