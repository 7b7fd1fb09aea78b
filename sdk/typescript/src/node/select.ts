/** Chooses the files of an upload: those that git would take, less what `exclude` names. */

import { isUtf8 } from "node:buffer";
import { type BigIntStats, existsSync } from "node:fs";
import fs from "node:fs/promises";
import { basename, dirname, join } from "node:path";

import { FumehoodError } from "../errors.js";
import { Listing } from "./listing.js";
import { parsePattern, type Pattern, Patterns, toBytes, toText } from "./patterns.js";
import { IS_WINDOWS, readLink, slashed } from "./places.js";
import { Sources } from "./repository.js";

export interface Member {
  path: string;
  name: string;
  status: BigIntStats;
  mode: number;
  target?: string;
}

export interface Selection {
  members: Member[];
  skipped: string[];
  source: string;
}

/** A folder's contents go to the top of the workspace, and so does a single file. */
export async function select(given: string, exclude: string[] = []): Promise<Selection> {
  const root = await fs.realpath(given);
  const status = await fs.stat(root, { bigint: true });
  if (status.isDirectory()) return selectFolder(root, exclude.map(slashed));
  const source = new Sources(await fs.realpath(dirname(given))).ofFile(basename(given));
  const selection: Selection = { members: [], skipped: [], source };
  await add(root, toBytes(basename(given)), status, false, selection);
  return selection;
}

async function selectFolder(root: string, exclude: string[]): Promise<Selection> {
  const patterns = exclude.map((line) => parseExclude(line, root));
  const { found, executables } = await Listing.of(root, new Patterns(patterns, ""));
  for (const line of exclude) {
    const name = line.replace(/^!\/*|\/+$/g, "");
    const isMissing = !found.has(toBytes(name)) && existsSync(join(root, name));
    if (line.startsWith("!") && name.includes("/") && isMissing) {
      throw ineffective(line, "a folder above it is left out; bring that back first");
    }
  }
  const selection: Selection = { members: [], skipped: [], source: new Sources(root).ofFolder };
  for (const name of [...found.keys()].sort()) {
    await add(join(root, toText(name)), name, found.get(name)!, executables.has(name), selection);
  }
  return selection;
}

function parseExclude(line: string, root: string): Pattern {
  if (/^!(.*\/)?\.git(\/| *$)/.test(line)) throw ineffective(line, ".git is never uploaded");
  const isAbsolute = line.replace(/^!/, "").startsWith(`${slashed(root)}/`);
  // /app may hold a folder named app.
  if (isAbsolute && !existsSync(join(root, root))) {
    throw ineffective(line, "give the path within the folder, such as /build");
  }
  const pattern = parsePattern(toBytes(line));
  if (pattern) return pattern;
  throw ineffective(
    line,
    "as a line of .gitignore it matches nothing. Write /build for ./build, " +
      "and put a backslash before a leading # or a lone [",
  );
}

function ineffective(line: string, reason: string): FumehoodError {
  return new FumehoodError("invalid_request", `excluding '${line}' cannot take effect: ${reason}`);
}

async function add(
  path: string,
  bytes: string,
  status: BigIntStats,
  isExecutable: boolean,
  { members, skipped }: Selection,
): Promise<void> {
  const [name, isText] = [toText(bytes), isUtf8(Buffer.from(bytes, "latin1"))];
  const target = isText && status.isSymbolicLink() ? await readLink(path) : undefined;
  let mode = Number(status.mode) & 0o777;
  // Windows has no modes, so they are those of a checkout.
  if (IS_WINDOWS) mode = isExecutable || status.isDirectory() ? 0o755 : 0o644;
  if (isText && (target ? isUtf8(target) : status.isFile() || status.isDirectory())) {
    members.push({ path, name, status, mode, target: target?.toString() });
  } else {
    skipped.push(name);
  }
}
