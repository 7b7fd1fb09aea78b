/** Finds a folder's git repository, and reads the little of it that is needed without git. */

import { createHash } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";

import { FumehoodError } from "../errors.js";
import { toBytes } from "./patterns.js";

/** Modes by name. Names have slashes, and are bytes as in `patterns.ts`. */
export type Modes = Map<string, number>;

export class Repository {
  private constructor(
    readonly top: string,
    readonly gitDir: string,
  ) {}

  /** In a submodule or a linked worktree, `.git` is a file that names the real one. */
  static at(folder: string): Repository | undefined {
    let gitDir = join(folder, ".git");
    if (isFile(gitDir)) gitDir = resolve(folder, read(gitDir).replace("gitdir: ", "").trim());
    return isFile(join(gitDir, "HEAD")) ? new Repository(folder, gitDir) : undefined;
  }

  static around(folder: string): Repository | undefined {
    if (basename(folder) === ".git") return;
    const [found, gitFile] = [Repository.at(folder), join(folder, ".git")];
    if (found) return found;
    // It is broken, which `tracked` and git report.
    if (isFile(gitFile)) return new Repository(folder, gitFile);
    return dirname(folder) === folder ? undefined : Repository.around(dirname(folder));
  }

  get commonDir(): string {
    return resolve(this.gitDir, read(join(this.gitDir, "commondir")).trim());
  }

  setting(section: string, name: string): string | undefined {
    return readSetting(join(this.commonDir, "config"), section, name);
  }

  partsOf(folder: string): string[] {
    return relative(this.top, folder).split(sep).filter(Boolean);
  }

  /** What the index holds of a folder. */
  tracked(folder: string): Modes {
    const index = join(this.gitDir, "index");
    let modes: Modes;
    try {
      if (fs.readdirSync(this.gitDir).some((name) => name.startsWith("sharedindex."))) {
        throw new RangeError("the index is split");
      }
      const hashSize = this.setting("extensions", "objectformat") === "sha256" ? 32 : 20;
      modes = fs.existsSync(index) ? parseIndex(fs.readFileSync(index), hashSize) : new Map();
    } catch {
      const problem = `the index of the repository at ${this.top} cannot be read without git`;
      throw new FumehoodError("invalid_request", `${problem}; install git`);
    }
    const prefix = toBytes([...this.partsOf(folder), ""].join("/"));
    const within = [...modes].filter(([name]) => name.startsWith(prefix));
    return new Map(within.map(([name, mode]) => [name.slice(prefix.length), mode]));
  }
}

/**
 * Names a folder, or a file in it, so that the gateway knows it again at its next upload.
 *
 * A CI job's checkout has a new path each time, and its remote's URL holds a new token.
 */
export class Sources {
  readonly ofFolder: string;
  readonly #parts: string[];

  constructor(folder: string) {
    const repository = Repository.around(folder);
    const url = repository
      ?.setting('remote "origin"', "url")
      ?.replace(/^(\w[\w+.-]*:\/\/)?[^/]*@/, "$1")
      .replace(/(\.git)?\/*(\?.*)?$/, "");
    this.#parts = repository && url ? [url, ...repository.partsOf(folder)] : [folder];
    this.ofFolder = this.ofFile();
  }

  ofFile(...name: string[]): string {
    const identity = [...this.#parts, ...name].join("\0");
    return createHash("sha256").update(identity).digest("hex").slice(0, 16);
  }
}

/** The last value in one of git's config files. Files that it includes are not read. */
export function readSetting(path: string, section: string, name: string): string | undefined {
  let [value, isWithin]: [string | undefined, boolean] = [undefined, false];
  for (const line of read(path).split("\n")) {
    const [key = "", text = ""] = line.trim().split(/=(.*)/);
    if (key.startsWith("[")) {
      isWithin = key.toLowerCase().startsWith(`[${section}]`);
    } else if (isWithin && key.trim().toLowerCase() === name) {
      const beforeComment = /(?:"[^"]*"|[^"#;])*/.exec(text)![0];
      value = beforeComment.trim().replaceAll('"', "").replaceAll("\\\\", "\\");
    }
  }
  return value;
}

export const isFile = (path: fs.PathLike) => fs.existsSync(path) && fs.statSync(path).isFile();

const read = (path: string) => (isFile(path) ? fs.readFileSync(path, "utf8") : "");

/** The format is described in `man gitformat-index`. */
function parseIndex(data: Buffer, hashSize: number): Modes {
  const [version, count] = [data.readUInt32BE(4), data.readUInt32BE(8)];
  if (data.toString("latin1", 0, 4) !== "DIRC" || ![2, 3, 4].includes(version)) {
    throw new RangeError("the index has another format");
  }
  const modes: Modes = new Map();
  for (let left = count, name = "", start = 12; left > 0; left--) {
    let at = start + 40 + hashSize;
    at += data.readUInt8(at) & 0x40 ? 4 : 2; // the flags, which say whether more flags follow
    let dropped = name.length;
    if (version === 4) {
      // A name repeats the one before it, less this many bytes.
      dropped = data.readUInt8(at) & 0x7f;
      while (data.readUInt8(at++) & 0x80 && dropped < name.length) {
        dropped = ((dropped + 1) << 7) | (data.readUInt8(at) & 0x7f);
      }
    }
    const end = data.indexOf(0, at);
    if (end < 0) throw new RangeError("the index is cut short");
    name = name.slice(0, name.length - dropped) + data.toString("latin1", at, end);
    modes.set(name, data.readUInt32BE(start + 24));
    start = end + (version === 4 ? 1 : 8 - ((end - start) % 8));
  }
  return modes;
}
