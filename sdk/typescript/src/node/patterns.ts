/**
 * Lines of a `.gitignore`, for where git cannot be asked. The tests compare them with git.
 *
 * Git matches bytes, so patterns and paths are held as Latin-1, with one character for each byte.
 */

const CLASSES = new Map(
  Object.entries({
    alnum: "0-9A-Za-z",
    alpha: "A-Za-z",
    blank: " \\t",
    cntrl: "\\x00-\\x1f\\x7f",
    digit: "0-9",
    graph: "!-~",
    lower: "a-z",
    print: " -~",
    punct: "!-/:-@\\[-`{-~",
    space: " \\t\\n\\r",
    upper: "A-Z",
    xdigit: "0-9A-Fa-f",
  }),
);
const IN_BRACKETS = /\[:([^\]]*):\]|(\\.|[^\\])(?:-(\\.|[^\]\\]))?/sy;
const STAR = "\0"; // which no pattern holds

export interface Pattern {
  regex: RegExp;
  isNegated: boolean;
  isAnchored: boolean;
  isForFolders: boolean;
}

/** Gives nothing for a line that can match nothing, such as a comment or an unclosed bracket. */
export function parsePattern(line: string, ignoreCase = false): Pattern | undefined {
  const tokens: string[] = line.split("\0")[0]!.match(/\\?./gs) ?? [];
  while (tokens.at(-1) === " ") tokens.pop();
  const text = tokens.join("");
  const glob = text.replace(/^!|\/$/g, "");
  const source = translate(glob.replace(/^\//, ""));
  if (source === undefined || text.startsWith("#")) return;
  return {
    regex: new RegExp(`^${source}$`, ignoreCase ? "i" : ""),
    isNegated: text.startsWith("!"),
    isAnchored: glob.includes("/"),
    isForFolders: text.endsWith("/"),
  };
}

export class Patterns {
  readonly hasNegation: boolean;

  /** `folder` is where the patterns start. It is empty, or ends with a slash. */
  constructor(
    private readonly patterns: Pattern[],
    private readonly folder: string,
  ) {
    this.hasNegation = patterns.some((pattern) => pattern.isNegated);
  }

  static parse(content: string, folder: string, ignoreCase: boolean): Patterns {
    const lines = content.replace(/^\xef\xbb\xbf/, "").split(/\r?\n|\r$/);
    const patterns = lines.flatMap((line) => parsePattern(line, ignoreCase) ?? []);
    return new Patterns(patterns, folder);
  }

  /** Gives nothing if no pattern matches. The folders above `path` are not judged. */
  ignores(path: string, isFolder: boolean): boolean | undefined {
    const relative = path.slice(this.folder.length);
    const name = relative.slice(relative.lastIndexOf("/") + 1);
    const match = this.patterns.findLast(
      ({ regex, isAnchored, isForFolders }) =>
        (isFolder || !isForFolders) && regex.test(isAnchored ? relative : name),
    );
    return match && !match.isNegated;
  }
}

function translate(glob: string): string | undefined {
  const names = translateTokens(glob);
  if (!names || names.some((name) => /^(\\x2e){0,2}$/.test(name))) return;
  let groups = 0;
  // Each inner part takes its first fit for good, so many wildcards cannot make matching slow.
  const join = ([first, ...rest]: string[], wildcard: string) => {
    const inner = rest.slice(0, -1).map((part) => {
      const group = `g${groups++}`;
      return `(?=(?<${group}>${wildcard}?${part}))\\k<${group}>`;
    });
    return first + inner.join("") + (rest.length ? wildcard + rest.at(-1) : "");
  };
  const runs = [""]; // what lies between one `**` and the next
  for (const [place, name] of names.entries()) {
    const end = place < names.length - 1 ? "/" : "";
    if (/^\0\0+$/.test(name)) runs.push(end ? "" : "[^/]+");
    else runs[runs.length - 1] += join(name.split(STAR), "[^/]*") + end;
  }
  return join(runs, "(?:[^/]+/)*");
}

/** Gives the source of each name between slashes, or nothing if the glob is malformed. */
function translateTokens(glob: string): string[] | undefined {
  const names = [""];
  for (let at = 0; at < glob.length;) {
    const isEscaped = glob[at] === "\\";
    const character = glob[(at += isEscaped ? 2 : 1) - 1];
    let source: string | undefined;
    if (character === undefined) return;
    if (character === "/") {
      names.push("");
      continue;
    }
    if (isEscaped || !"*?[".includes(character)) source = literal(character);
    else if (character === "[") [source, at] = translateBrackets(glob, at);
    else source = character === "*" ? STAR : "[^/]";
    if (source === undefined) return;
    names[names.length - 1] += source;
  }
  return names;
}

/** Also gives where the brackets end. */
function translateBrackets(glob: string, at: number): [string | undefined, number] {
  const isNegated = glob[at] === "!" || glob[at] === "^";
  let members = "";
  IN_BRACKETS.lastIndex = at + Number(isNegated);
  do {
    const [, className, from, to = from] = IN_BRACKETS.exec(glob) ?? [];
    const [first, last] = [from?.at(-1), to?.at(-1)];
    const member =
      first && last
        ? `${literal(first)}-${literal(last > first ? last : first)}`
        : CLASSES.get(className ?? "");
    if (!member) return [undefined, at];
    members += member;
  } while (glob[IN_BRACKETS.lastIndex] !== "]");
  return [`(?!/)[${isNegated ? "^" : ""}${members}]`, IN_BRACKETS.lastIndex + 1];
}

const literal = (character: string) =>
  `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;

export const toBytes = (text: string) => Buffer.from(text).toString("latin1");
export const toText = (bytes: string) => Buffer.from(bytes, "latin1").toString();
