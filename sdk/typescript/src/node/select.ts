/** Chooses the files of an upload, as git would: `.gitignore` is honoured, and `.git` left out. */

import { isUtf8 } from "node:buffer";
import { existsSync, type Stats } from "node:fs";
import fs from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";

export interface Member {
  path: string;
  name: string;
  status: Stats;
  target?: string;
}

export interface Selection {
  members: Member[];
  skipped: string[];
}

/** Each with the length of its folder's path. The first that matches decides. */
type Rules = { start: number; patterns: Ignore }[];

/** A folder's contents go to the top of the workspace, and so does a single file. */
export async function select(given: string, exclude: string[] = []): Promise<Selection> {
  const root = await fs.realpath(given);
  const selection: Selection = { members: [], skipped: [] };
  if (!(await fs.stat(root)).isDirectory()) {
    await add(root, basename(given), selection);
    return selection;
  }
  const top = join(root, sep);
  const excluded = { start: top.length, patterns: compile().add([...exclude, ".git"]) };
  const folders: [string, Rules][] = [[top, await rulesAbove(top)]];
  for (const [folder, outer] of folders) {
    const rules = [...(await readRules(folder, ".gitignore")), ...entering(folder, outer)];
    for (const entry of await fs.readdir(folder, { withFileTypes: true, encoding: "buffer" })) {
      const path = `${folder}${entry.name}`;
      const name = slashed(path.slice(top.length));
      if (isIgnored(entry.isDirectory() ? path + sep : path, [excluded, ...rules])) continue;
      if (!isUtf8(entry.name)) selection.skipped.push(name);
      else await add(path, name, selection);
      if (isUtf8(entry.name) && entry.isDirectory()) folders.push([path + sep, rules]);
    }
  }
  return selection;
}

async function add(path: string, name: string, { members, skipped }: Selection): Promise<void> {
  const status = await fs.lstat(path);
  const target = status.isSymbolicLink() ? await fs.readlink(path, "buffer") : undefined;
  if (target ? isUtf8(target) : status.isFile() || status.isDirectory()) {
    members.push({ path, name, status, target: target?.toString() });
  } else {
    skipped.push(name);
  }
}

/** The rules of the repository that `top` lies in, if it lies in one. */
async function rulesAbove(top: string): Promise<Rules> {
  const rules: Rules = [];
  let folder = top;
  while (!existsSync(join(folder, ".git"))) {
    if (folder === (folder = join(dirname(folder), sep))) return [];
    rules.push(...(await readRules(folder, ".gitignore")));
  }
  return [...rules, ...(await readRules(folder, ".git/info/exclude"))];
}

/**
 * A folder that is named outright, or that a nearer rule brings back, is wanted. What it holds is
 * then judged by its own name, and not by the folder's.
 */
function entering(folder: string, rules: Rules): Rules {
  return rules.map((rule) => {
    if (!isIgnored(folder, [rule])) return rule;
    const names = folder.slice(rule.start, -1).split(sep);
    const wanted = names.map((_, depth) => `!${"/*".repeat(depth + 1)}/`);
    return { start: rule.start, patterns: compile().add(rule.patterns).add(wanted) };
  });
}

async function readRules(folder: string, name: string): Promise<Rules> {
  const path = join(folder, name);
  if (!existsSync(path) || !(await fs.stat(path)).isFile()) return [];
  const text = new TextDecoder().decode(await fs.readFile(path)); // which drops a BOM
  return [{ start: folder.length, patterns: compile().add(text) }];
}

function isIgnored(path: string, rules: Rules): boolean {
  for (const { start, patterns } of rules.filter(({ start }) => start < path.length)) {
    const { ignored, unignored } = patterns.test(slashed(path.slice(start)));
    if (ignored || unignored) return ignored;
  }
  return false;
}

const compile = () => ignore({ ignorecase: false, allowRelativePaths: true });
const slashed = (path: string) => path.replaceAll(sep, "/");
