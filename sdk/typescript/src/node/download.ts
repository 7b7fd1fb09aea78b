/** Saves a tar of files that tool code wrote. Nothing is written outside the folder. */

import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import { dirname, join, posix, sep } from "node:path";
import { pipeline } from "node:stream";
import tar from "tar-stream";

import type { Progress } from "../platform.js";
import {
  IS_WINDOWS,
  isSafe,
  lookAt,
  nameBeside,
  parentOf,
  readLink,
  staysWithin,
} from "./places.js";
import { type Facts, type Local, mayWrite, modeOver, parseFacts } from "./replacing.js";
import { Sources } from "./repository.js";
import { type Chunks, spool, watched } from "./spool.js";

export interface Saved {
  /** The files that were written, in their own places. */
  files: string[];
  links: string[];
  /** Left alone, because they are the same already, or the sandbox did not change them. */
  unchanged: string[];
  /** For each local file that was kept, or left deleted, where the sandbox's version is. */
  beside: Record<string, string>;
  /** What would leave the folder, lie under a link or in `.git`, or cannot be made here. */
  skipped: string[];
}

interface Artifact extends tar.Header {
  facts: Facts;
  seconds: number;
}

/** `beganMs` is when the task began, by this machine's clock. */
export async function save(
  chunks: Chunks,
  folder: string,
  progress?: Progress,
  beganMs = Infinity,
): Promise<Saved> {
  // It arrives whole, before the first file is replaced.
  const whole = await spool(watched(chunks, (chunk) => progress?.(chunk.length)));
  try {
    await fs.mkdir(folder, { recursive: true });
    const saver = new Saver(await fs.realpath(folder), beganMs);
    const archive = pipeline(whole.read(), tar.extract(), () => {}); // reading it throws too
    for await (const entry of archive) {
      await saver.add(toArtifact(entry.header), entry as Chunks);
      entry.resume();
    }
    return await saver.finish();
  } finally {
    await whole.remove();
  }
}

function toArtifact(header: tar.Header): Artifact {
  const pax = (header.pax ?? {}) as { comment?: string; mtime?: string };
  const seconds = Number(pax.mtime ?? header.mtime.getTime() / 1000);
  const name = header.name.replace(/\/$/, "");
  return { ...header, name, facts: parseFacts(pax.comment), seconds };
}

class Saver {
  readonly #saved: Saved = { files: [], links: [], unchanged: [], beside: {}, skipped: [] };
  readonly #sources: Sources;
  readonly #folders = new Map<string, string | undefined>();
  readonly #emptyFolders = new Set<string>();
  readonly #folderModes = new Map<string, number>();
  readonly #links: Artifact[] = [];
  readonly #written = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly beganMs: number,
  ) {
    this.#sources = new Sources(root);
    this.#folders.set("", root);
  }

  async add(artifact: Artifact, content: Chunks): Promise<void> {
    const { name, type } = artifact;
    this.#emptyFolders.delete(parentOf(name));
    const isPlain = type === "file" || type === "directory" || type === "symlink";
    if (!isPlain || !name.split("/").every((part) => isSafe(part))) {
      this.#saved.skipped.push(name);
    } else if (type === "directory") {
      this.#folderModes.set(name, artifact.mode);
      this.#emptyFolders.add(name);
    } else if (await this.#leavesAlone(artifact)) {
      this.#saved.unchanged.push(join(this.root, name));
    } else if (type === "symlink") {
      this.#links.push(artifact);
      this.#folders.set(name, undefined);
    } else {
      const target = await this.#place(artifact);
      const mode = IS_WINDOWS ? 0o666 : artifact.mode & 0o777; // Windows replaces no read-only file
      if (!target) return;
      await withDraft(target, async (draft) => {
        await fs.writeFile(draft, content, { flag: "wx", mode });
        await this.#settle(artifact, draft, target);
      });
    }
  }

  async finish(): Promise<Saved> {
    const { skipped } = this.#saved;
    for (const name of this.#emptyFolders) if (!(await this.#folder(name))) skipped.push(name);
    const artifacts = new Map<string, Artifact>();
    for (const link of this.#links) {
      const target = await this.#place(link);
      if (target) artifacts.set(target, link);
    }
    // Where a link leads can depend on another, so all are judged before any is made.
    const planned = new Map([...artifacts].map(([target, link]) => [target, link.linkname]));
    for (let before; before !== planned.size;) {
      before = planned.size;
      for (const link of planned.keys()) {
        if (!(await staysWithin(link, this.root, planned))) planned.delete(link);
      }
    }
    for (const [target, link] of artifacts) {
      await withDraft(target, async (draft) => {
        const isMade = planned.has(target) && (await makeLink(draft, link.linkname));
        if (isMade) await this.#settle(link, draft, target);
        else skipped.push(link.name);
      });
    }
    return this.#saved;
  }

  /** Most artifacts are as they were uploaded, which takes no reading or writing. */
  async #leavesAlone(artifact: Artifact): Promise<boolean> {
    if (artifact.facts.changed) return false;
    return this.#cameFromHere(artifact) || !!(await lookAt(join(this.root, artifact.name)));
  }

  /** The local file is looked at last, just before it is replaced in one step. */
  async #settle(artifact: Artifact, draft: string, target: string): Promise<void> {
    const { facts, type } = artifact;
    const local = await this.#local(target);
    const isFree = mayWrite(facts, this.#cameFromHere(artifact), local);
    let isSame = local && local.digest === (await digestOf(draft));
    if (local && isFree && type === "file" && !IS_WINDOWS && (await lookAt(target))?.isFile()) {
      const mode = modeOver(local, artifact.mode);
      await fs.chmod(draft, mode);
      isSame &&= mode === local.mode;
    }
    if (isSame) {
      this.#saved.unchanged.push(target);
    } else if (isFree) {
      await this.#move(artifact, draft, target);
      this.#saved[type === "file" ? "files" : "links"].push(target);
    } else {
      this.#saved.beside[target] = await this.#putBeside(artifact, draft, target);
    }
  }

  async #putBeside(artifact: Artifact, draft: string, target: string): Promise<string> {
    const digest = await digestOf(draft);
    let path;
    for (let number = 1; await lookAt((path = nameBeside(target, number))); number++) {
      if ((await digestOf(path)) === digest) return path;
    }
    await this.#move(artifact, draft, path);
    return path;
  }

  async #move({ seconds }: Artifact, draft: string, target: string): Promise<void> {
    await fs.lutimes(draft, seconds, seconds);
    const { dev, ino } = await fs.lstat(draft, { bigint: true });
    await fs.rename(draft, target);
    this.#written.add(`${dev}:${ino}`);
  }

  async #local(path: string): Promise<Local | undefined> {
    const status = await lookAt(path);
    if (!status) return;
    // Where letter case is ignored, two artifacts can have one place.
    const isAnotherArtifact = this.#written.has(`${status.dev}:${status.ino}`);
    return {
      digest: isAnotherArtifact ? undefined : await digestOf(path),
      mode: Number(status.mode) & 0o777,
      isTouched: status.ctimeMs > this.beganMs,
    };
  }

  #cameFromHere({ name, facts: { source } }: Artifact): boolean {
    return source === this.#sources.ofFolder || source === this.#sources.ofFile(name);
  }

  async #place({ name }: Artifact): Promise<string | undefined> {
    const folder = await this.#folder(parentOf(name));
    if (!folder) this.#saved.skipped.push(name);
    return folder && join(folder, posix.basename(name));
  }

  /** Makes it when it is first needed. Gives nothing if it is a link, or lies under one. */
  async #folder(name: string): Promise<string | undefined> {
    if (!this.#folders.has(name)) {
      const above = await this.#folder(parentOf(name));
      const mode = ((this.#folderModes.get(name) ?? 0o755) & 0o755) | 0o700;
      const path = above && (await this.#makeFolder(join(above, posix.basename(name)), mode));
      this.#folders.set(name, path);
    }
    return this.#folders.get(name);
  }

  async #makeFolder(path: string, mode: number): Promise<string | undefined> {
    const there = await lookAt(path);
    if (there?.isSymbolicLink()) return;
    if (there?.isDirectory()) return path;
    let free = path;
    for (let number = 1; await lookAt(free); number++) free = nameBeside(path, number);
    if (there) this.#saved.beside[path] = free;
    await fs.mkdir(free, { recursive: true, mode });
    return free;
  }
}

async function withDraft(target: string, use: (draft: string) => Promise<void>): Promise<void> {
  const draft = join(dirname(target), `.fumehood-${randomBytes(8).toString("hex")}`);
  try {
    await use(draft);
  } finally {
    await fs.rm(draft, { force: true });
  }
}

/** On Windows that takes a privilege, and some file systems have no links. */
function makeLink(path: string, target: string): Promise<boolean> {
  return fs.symlink(target.replaceAll("/", sep), path).then(
    () => true,
    () => false,
  );
}

async function digestOf(path: string): Promise<string | undefined> {
  const [status, hash] = [await fs.lstat(path), createHash("sha256")];
  if (status.isSymbolicLink()) return hash.update(await readLink(path)).digest("hex");
  const isUnreadable = await fs.access(path, fs.constants.R_OK).catch(() => true);
  if (!status.isFile() || isUnreadable) return;
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}
