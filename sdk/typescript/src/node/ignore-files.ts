/** The ignore files that apply in a folder, in git's order of precedence. */

import fs from "node:fs";
import { join } from "node:path";

import { usersIgnoreFile } from "./git.js";
import { Patterns, toBytes, toText } from "./patterns.js";
import { isFile, type Repository } from "./repository.js";

/** Its methods take paths that are relative to `start`, as bytes. */
export class IgnoreFiles {
  /** `prefix` is the path of `start` in its repository. */
  private constructor(
    private readonly start: string,
    private readonly prefix: string,
    private readonly nearestFirst: Patterns[],
  ) {}

  static async above(start: string, repository?: Repository): Promise<IgnoreFiles> {
    const users = read(await usersIgnoreFile(start, repository), "");
    const alone = new IgnoreFiles(start, "", users);
    if (!repository) return alone;
    const own = read(join(repository.commonDir, "info/exclude"), "");
    let [files, path] = [new IgnoreFiles(repository.top, "", [...own, ...users]), ""];
    for (const part of repository.partsOf(start).map(toBytes)) {
      files = files.entering(path);
      // A folder that is named outright is wanted, though it is ignored.
      if (files.ignores(path + part, true)) return alone;
      path += `${part}/`;
    }
    return new IgnoreFiles(start, path, files.nearestFirst);
  }

  entering(folder: string): IgnoreFiles {
    const path = join(this.start, toText(folder), ".gitignore");
    // Git follows no link to one.
    if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isFile()) return this;
    const nearest = read(path, this.prefix + folder);
    return new IgnoreFiles(this.start, this.prefix, [...nearest, ...this.nearestFirst]);
  }

  ignores(path: string, isFolder: boolean): boolean {
    for (const patterns of this.nearestFirst) {
      const verdict = patterns.ignores(this.prefix + path, isFolder);
      if (verdict !== undefined) return verdict;
    }
    return false;
  }
}

function read(path: string, folder: string): Patterns[] {
  if (!isFile(path)) return [];
  // Git ignores letter case where the file system does.
  const ignoreCase = fs.existsSync(path.toUpperCase());
  return [Patterns.parse(fs.readFileSync(path, "latin1"), folder, ignoreCase)];
}
