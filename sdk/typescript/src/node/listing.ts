/**
 * Which of a folder's files git would take. Names are relative to the folder, have slashes, and
 * are bytes as in `patterns.ts`.
 */

import type { BigIntStats } from "node:fs";
import fs from "node:fs/promises";
import { join, sep } from "node:path";

import { findGit, Git } from "./git.js";
import { IgnoreFiles } from "./ignore-files.js";
import { type Patterns, toBytes, toText } from "./patterns.js";
import { lookAt, parentOf } from "./places.js";
import { type Modes, Repository } from "./repository.js";

export class Listing {
  /** A folder is here if it leads to something that is, or if it is empty on disk. */
  readonly found = new Map<string, BigIntStats>();
  /** According to git's index. */
  readonly executables = new Set<string>();
  readonly #program = findGit();
  readonly #isWanted = new Map([["", true]]);
  readonly #top: string;

  private constructor(
    private readonly root: string,
    private readonly excluded: Patterns,
  ) {
    this.#top = toBytes(join(root, sep));
  }

  static async of(root: string, excluded: Patterns): Promise<Listing> {
    const listing = new Listing(root, excluded);
    await listing.#addTree("", root, Repository.around(root));
    return listing;
  }

  pathOf(name: string): Buffer {
    return Buffer.from(this.#top + name, "latin1");
  }

  /** The root, or a repository within it, which has its own rules. */
  async #addTree(prefix: string, folder: string, repository?: Repository): Promise<void> {
    if (repository && this.#program) {
      const git = new Git(this.#program, folder, repository);
      await this.#addListed(prefix, await git.files());
      const wantsMore = this.excluded.hasNegation || (await git.ignoresFolder());
      if (!wantsMore) return this.#addEmptyFolders(prefix, git);
    } else if (repository) {
      await this.#addListed(prefix, repository.tracked(folder));
    }
    await this.#walk(prefix, await IgnoreFiles.above(folder, repository));
  }

  async #addListed(prefix: string, modes: Modes): Promise<void> {
    for (const [name, mode] of modes) {
      await this.#add(prefix + name);
      if (mode & 0o100) this.executables.add(prefix + name);
    }
  }

  /** Git lists none, so it is asked about each level of the folders that it left out. */
  async #addEmptyFolders(prefix: string, git: Git): Promise<void> {
    for (let folders = [prefix]; folders.length;) {
      const unlisted = [];
      for (const folder of folders) {
        for (const [name, isFolder] of await this.#entries(folder)) {
          if (!isFolder || !(await this.#wantsFolder(name)) || this.#repositoryAt(name)) continue;
          if (this.found.has(name)) folders.push(`${name}/`);
          else unlisted.push(name.slice(prefix.length));
        }
      }
      const ignored = unlisted.length ? await git.ignored(unlisted) : new Set();
      folders = unlisted.filter((name) => !ignored.has(name)).map((name) => `${prefix}${name}/`);
    }
  }

  /** Reads the ignore files itself. */
  async #walk(prefix: string, above: IgnoreFiles): Promise<void> {
    const folders: [string, IgnoreFiles][] = [[prefix, above]];
    for (const [folder, outer] of folders) {
      const rules = outer.entering(folder.slice(prefix.length));
      for (const [name, isFolder] of await this.#entries(folder)) {
        const isLeftOut =
          this.excluded.ignores(name, isFolder) ??
          rules.ignores(name.slice(prefix.length), isFolder);
        if (isLeftOut) continue;
        if (isFolder && !this.#repositoryAt(name)) folders.push([`${name}/`, rules]);
        else await this.#add(name);
      }
    }
  }

  /** Each name, and whether it is a folder. A folder with none is added. */
  async #entries(folder: string): Promise<[string, boolean][]> {
    const options = { withFileTypes: true, encoding: "buffer" } as const;
    const listed = await fs.readdir(this.pathOf(folder), options);
    if (!listed.length) await this.#add(folder.slice(0, -1));
    return listed.flatMap((entry) => {
      const name = entry.name.toString("latin1");
      return name === ".git" ? [] : [[folder + name, entry.isDirectory()]];
    });
  }

  async #add(name: string): Promise<void> {
    const status = !this.found.has(name) && (await this.#lookAt(name));
    if (!status) return;
    this.found.set(name, status);
    for (let above = name; (above = parentOf(above)) && !this.found.has(above);) {
      this.found.set(above, await fs.lstat(this.pathOf(above), { bigint: true }));
    }
    const repository = status.isDirectory() && this.#repositoryAt(name);
    if (repository) await this.#addTree(`${name}/`, repository.top, repository);
  }

  /** Gives nothing if it is excluded. What git lists may also be gone, or lie behind a link. */
  async #lookAt(name: string): Promise<BigIntStats | undefined> {
    if (/(^|\/)(\.{0,2}|\.git)$/.test(name) || !(await this.#wantsFolder(parentOf(name)))) return;
    const status = await lookAt(this.pathOf(name));
    return status && !this.excluded.ignores(name, status.isDirectory()) ? status : undefined;
  }

  async #wantsFolder(name: string): Promise<boolean> {
    if (!this.#isWanted.has(name)) {
      this.#isWanted.set(name, (await this.#lookAt(name))?.isDirectory() ?? false);
    }
    return this.#isWanted.get(name)!;
  }

  #repositoryAt(name: string): Repository | undefined {
    return Repository.at(join(this.root, toText(name)));
  }
}
