/** Asks git about a folder. Nothing that a repository configures is run, and nothing is written. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { buffer, text } from "node:stream/consumers";

import { FumehoodError } from "../errors.js";
import { toBytes, toText } from "./patterns.js";
import { IS_WINDOWS } from "./places.js";
import { isFile, type Modes, readSetting, type Repository } from "./repository.js";

const NO_MONITOR = ["-c", "core.fsmonitor="];
const NO_FETCHING = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" }; // as a partial clone would

/** Never in the current folder, where Windows looks first and an artifact may lie. */
export function findGit(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, IS_WINDOWS ? "git.exe" : "git")).find(isFile);
}

export class Git {
  readonly #options: string[];
  readonly #isAtTop: boolean;

  constructor(
    private readonly program: string,
    private readonly folder: string,
    { top, gitDir }: Repository,
  ) {
    this.#options = [...NO_MONITOR, `--work-tree=${top}`];
    this.#isAtTop = top === folder;
    // Git refuses to discover another user's repository, as a CI container's checkout often is.
    // Whoever owns the folder chooses its files anyway, so their repository is named outright.
    if (this.#isAtTop || (!IS_WINDOWS && statSync(top).uid === statSync(folder).uid)) {
      this.#options.push(`--git-dir=${gitDir}`);
    }
  }

  /** What is tracked, with its mode, and what `git add` would add, with 0. */
  async files(): Promise<Modes> {
    const modes: Modes = new Map();
    const words = ["ls-files", "-zt", "--stage", "--others", "--exclude-standard"];
    for (const line of await this.#run(words)) {
      if (line.startsWith("? ")) modes.set(line.slice(2).replace(/\/$/, ""), 0);
      else modes.set(line.slice(line.indexOf("\t") + 1), parseInt(line.slice(2, 8), 8));
    }
    return modes;
  }

  async ignored(names: string[]): Promise<Set<string>> {
    const given = names.map((name) => `./${name}\0`); // or git takes `:name` for a pattern
    const lines = await this.#run(["check-ignore", "-z", "--no-index", "--stdin"], given.join(""));
    return new Set(lines.map((line) => line.slice(2)));
  }

  /** It is named from its parent, because to git `./` is what the folder holds. */
  async ignoresFolder(): Promise<boolean> {
    if (this.#isAtTop) return false;
    return (await this.ignored([`../${toBytes(basename(this.folder))}`])).size > 0;
  }

  #run(words: string[], stdin = ""): Promise<string[]> {
    return run(this.program, [...this.#options, ...words], this.folder, stdin);
  }
}

export async function usersIgnoreFile(folder: string, repository?: Repository): Promise<string> {
  const home = process.env.HOME || homedir();
  const own = join(process.env.XDG_CONFIG_HOME || join(home, ".config"), "git");
  const program = findGit();
  let values;
  if (program) {
    const words = ["config", "-z", "--path", "core.excludesFile"];
    values = (await run(program, words, folder)).map(toText);
  } else {
    const files = [join(own, "config"), join(home, ".gitconfig")];
    if (repository) files.push(join(repository.commonDir, "config"));
    const found = files.flatMap((file) => readSetting(file, "core", "excludesfile") ?? []);
    values = found.map((value) => value.replace(/^~(?=\/)/, () => home));
  }
  return values.length ? resolve(repository?.top ?? folder, values.at(-1)!) : join(own, "ignore");
}

async function run(program: string, words: string[], cwd: string, stdin = ""): Promise<string[]> {
  // A hook's GIT_DIR or GIT_INDEX_FILE describes the hook's repository, which may be another.
  const kept = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_)/.test(name));
  const env = { ...Object.fromEntries(kept), ...NO_FETCHING };
  const git = spawn(program, words, { cwd, env, windowsHide: true });
  git.stdin.on("error", () => {}).end(stdin, "latin1"); // if it left early, its code tells why
  const [[code], output, said] = await Promise.all([
    once(git, "close"),
    buffer(git.stdout),
    text(git.stderr),
  ]);
  const foundNothing = code === 1 && !words.includes("ls-files");
  if (code !== 0 && !foundNothing) {
    const problem = `git cannot say which files of ${cwd} to upload, so none was sent`;
    throw new FumehoodError("invalid_request", `${problem}. It said: ${said.trim()}`);
  }
  return output.toString("latin1").split("\0").slice(0, -1);
}
