/** An upload, packed into a temporary file in flat memory. */

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";

import type { Archive, UploadOptions } from "../platform.js";
import { type Member, select } from "./select.js";
import { CHUNK, type Chunks, spool, watched } from "./spool.js";

export async function pack(path: string, options: UploadOptions): Promise<Archive> {
  const { members, skipped, source } = await select(path, options.exclude);
  const [archive, hash] = [tar.pack(), createHash("sha256")];
  fill(archive, members).catch((error) => archive.destroy(error));
  const { size, read, remove } = await spool(
    watched(archive as Chunks, (chunk) => {
      options.signal?.throwIfAborted();
      hash.update(chunk);
    }),
  );
  const chunks = () => watched(read(), (chunk) => options.progress?.(chunk.length));
  return { size, sha256: hash.digest("hex"), skipped, source, chunks, remove };
}

async function fill(archive: tar.Pack, members: Member[]): Promise<void> {
  for (const { path, name, status, mode, target } of members) {
    const [header, size] = [{ name, mode, ...timeOf(status.mtimeNs) }, Number(status.size)];
    if (target) archive.entry({ ...header, type: "symlink", linkname: target });
    else if (status.isDirectory()) archive.entry({ ...header, type: "directory" });
    else await pipeline(read(path, size), archive.entry({ ...header, size }));
  }
  archive.finalize();
}

/** A plain header holds whole seconds. The gateway keeps no time before 1970. */
function timeOf(mtimeNs: bigint) {
  const digits = String(mtimeNs > 0n ? mtimeNs : 0n).padStart(10, "0");
  const [seconds, fraction] = [digits.slice(0, -9), digits.slice(-9)];
  const pax = Number(fraction) ? { mtime: `${seconds}.${fraction}` } : undefined;
  return { mtime: new Date(Number(seconds) * 1000), pax };
}

async function* read(path: string, size: number) {
  if (size === 0) return;
  const file = createReadStream(path, { end: size - 1, highWaterMark: Math.min(size, CHUNK) });
  yield* file;
  if (file.bytesRead < size) throw new Error(`${path} changed while it was being read; try again`);
}
