/** Saves a tar of files that tool code wrote. Nothing is written outside the folder. */

import fs from "node:fs/promises";
import { dirname, isAbsolute, join, parse, sep } from "node:path";
import { pipeline } from "node:stream";
import tar from "tar-stream";

import type { Progress } from "../platform.js";
import { type Chunks, spool, watched } from "./spool.js";

export interface Saved {
  files: string[];
  /** What would leave the folder, lie under a link or in `.git`, or replace a folder. */
  skipped: string[];
}

const MOST_LINKS = 40; // in one path, as the kernel counts

// A hook or a setting in `.git` would be run by the user's next git command. Windows has more ways
// to write that name, and to leave a folder.
const UNSAFE_NAME = sep === "/" ? /^(\.\.|\.git)$/i : /^\.git$|^git~\d|[\\:]|[. ]$/i;

export async function save(chunks: Chunks, folder: string, progress?: Progress): Promise<Saved> {
  // It arrives whole, before the first file is replaced.
  const whole = await spool(watched(chunks, (chunk) => progress?.(chunk.length)));
  try {
    await fs.mkdir(folder, { recursive: true });
    const archive = pipeline(whole.read(), tar.extract(), () => {}); // reading it throws too
    return await unpack(archive, await fs.realpath(folder));
  } finally {
    await whole.remove();
  }
}

async function unpack(archive: tar.Extract, root: string): Promise<Saved> {
  const saved: Saved = { files: [], skipped: [] };
  const links = new Map<string, string>();
  try {
    for await (const entry of archive) {
      const { name, type, linkname, mode, mtime } = entry.header;
      const target = await place(root, entry.header);
      if (!target) {
        saved.skipped.push(name);
      } else if (type === "directory") {
        await fs.mkdir(target, { recursive: true, mode: (mode & 0o755) | 0o700 });
      } else {
        await fs.mkdir(dirname(target), { recursive: true });
        await fs.rm(target, { force: true }); // it may be a link, which is not written through
        if (type === "symlink") {
          await fs.symlink(linkname, target);
          links.set(target, name);
        } else {
          await fs.writeFile(target, entry as Chunks, { flag: "wx", mode: mode & 0o777 });
          await fs.utimes(target, mtime, mtime);
          saved.files.push(target);
        }
      }
      entry.resume();
    }
  } finally {
    await removeEscaping(links, root, saved);
  }
  return saved;
}

async function place(root: string, { name, type }: tar.Header): Promise<string | undefined> {
  const parts = name.split("/").filter((part) => part && part !== ".");
  const isPlain = type === "file" || type === "directory" || type === "symlink";
  if (!isPlain || !parts.length || name[0] === "/") return;
  if (parts.some((part) => UNSAFE_NAME.test(part))) return;
  let path = root;
  for (const [index, part] of parts.entries()) {
    const there = await fs.lstat((path = join(path, part))).catch(() => undefined);
    const mustBeFolder = type === "directory" || index < parts.length - 1;
    if (there && there.isDirectory() !== mustBeFolder) return;
  }
  return path;
}

/** Where a link leads can depend on another, so they are judged when all are there. */
async function removeEscaping(links: Map<string, string>, root: string, saved: Saved) {
  for (let before; before !== links.size;) {
    before = links.size;
    for (const [link, name] of links) {
      if (join(await destination(link), sep).startsWith(join(root, sep))) continue;
      await fs.rm(link);
      links.delete(link);
      saved.skipped.push(name);
    }
  }
}

/** As `realpath`, but also of a link to what is not there yet. Empty for a loop. */
async function destination(link: string): Promise<string> {
  let [path, ahead, followed] = [dirname(link), [parse(link).base], 0];
  for (let part; (part = ahead.shift()) !== undefined;) {
    const target = await fs.readlink(join(path, part)).catch(() => undefined);
    if (target === undefined) {
      path = join(path, part);
    } else {
      if (++followed > MOST_LINKS) return "";
      if (isAbsolute(target)) path = parse(target).root;
      ahead = [...target.replaceAll(sep, "/").split("/"), ...ahead];
    }
  }
  return path;
}
