import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import { save } from "../../sdk/typescript/dist/node/download.js";
import { select } from "../../sdk/typescript/dist/node/select.js";
import { folderOf, gateway, keyPair, token, WAYS } from "./support.mjs";

const tar = createRequire(new URL("../../sdk/typescript/", import.meta.url))("tar-stream");

function archiveOf(...headers) {
  const archive = tar.pack();
  for (const header of headers) archive.entry(header, header.type ? undefined : "new");
  archive.finalize();
  return archive;
}

const link = (name, linkname) => ({ name, linkname, type: "symlink" });

test("a folder goes in and comes back, with its modes and links", async (t) => {
  const long = `${"深/".repeat(40)}季度 报告.txt`;
  const files = { [long]: "猫", big: randomBytes(3 << 20), empty: "", "run.sh": "true" };
  const [source, back] = [folderOf(t, { ...files, "a.log": "", ".git/config": "" }), folderOf(t)];
  fs.chmodSync(join(source, "run.sh"), 0o755);
  fs.chmodSync(join(source, "big"), 0o600);
  fs.mkdirSync(join(source, "hollow"));
  fs.symlinkSync(long, join(source, "link"));
  execFileSync("mkfifo", [join(source, "pipe")]);
  fs.writeFileSync(Buffer.concat([Buffer.from(`${source}/`), Buffer.of(255)]), "");

  let sent = 0; // past the gateway's limits.request_mb, which a signed upload is not held to
  const client = WAYS.websocket(gateway.url, keyPair);
  const upload = await client.upload(source, { exclude: ["*.log"], progress: (n) => (sent += n) });
  assert.deepEqual([upload.skipped.sort(), sent > 3 << 20], [["pipe", "\ufffd"], true]);
  const call = await client.run("./run.sh", { upload, artifacts: ["**"] });
  const saved = await client.saveArtifacts(call.check().taskId, back);

  assert.deepEqual([saved.files.length, saved.skipped], [4, []]);
  assert.equal(fs.readdirSync(back).sort().join(), "big,empty,hollow,link,run.sh,深");
  assert.equal(fs.readlinkSync(join(back, "link")), long);
  for (const [name, content] of Object.entries(files)) {
    assert.ok(fs.readFileSync(join(back, name)).equals(Buffer.from(content)), name);
    assert.equal(fs.statSync(join(back, name)).mode, fs.statSync(join(source, name)).mode);
  }
});

test("an upload may be one file, or the bytes of a tar", async (t) => {
  const folder = folderOf(t, { "a.txt": "text" });
  const bytes = execFileSync("tar", ["-czC", folder, "."]);
  for (const [way, upload] of Object.entries({ http: join(folder, "a.txt"), fetch: bytes })) {
    const call = await WAYS[way](gateway.url, keyPair).run("cat a.txt", { upload });
    assert.equal(call.stdout, "text");
  }
  const missing = WAYS.http(gateway.url, token).upload(join(folder, "none"));
  await assert.rejects(missing, { code: "ENOENT" });
});

test("an upload that is too large gets the gateway's reason", async (t) => {
  const folder = folderOf(t, { big: Buffer.alloc(40 << 20) });
  await assert.rejects(WAYS.http(gateway.url, token).upload(folder), { code: "too_large" });
});

test("the files chosen are those that git would add", async (t) => {
  const names = ["a.log", "A.LOG", "keep.log", "build/x", "top", "mine", "...", "sub/top"];
  names.push("sub/b.log", "sub/c.tmp", "sub/build/y", "sub/build/y.log", "sub/deep/build/z");
  const root = folderOf(t, {
    ...Object.fromEntries(names.map((name) => [name, ""])),
    ".gitignore": "\ufeff*.log\r\n\r\n# note\r\n!keep.log\r\nbuild/\r\n/top\r\n",
    "sub/.gitignore": "!b.log\n*.tmp\n!/build/",
  });
  const git = (cwd, ...words) => execFileSync("git", words, { cwd, encoding: "utf8" });
  git(root, "init", "--quiet");
  fs.writeFileSync(join(root, ".git/info/exclude"), "mine\n");
  const chosen = async (folder) => {
    const { members } = await select(folder);
    return members.flatMap(({ name, status }) => (status.isFile() ? [name] : [])).sort();
  };
  for (const folder of [root, join(root, "sub"), join(root, "sub/build")]) {
    const added = git(folder, "ls-files", "--others", "--exclude-standard").trim().split("\n");
    assert.deepEqual(await chosen(folder), added.sort());
  }
  assert.deepEqual(await chosen(join(root, "build")), ["x"]); // it was named outright
});

test("nothing is written outside the folder, through a link, or in .git", async (t) => {
  const top = folderOf(t, { "beside/file": "old", "out/folder/kept": "old" });
  const [out, beside] = [join(top, "out"), join(top, "beside")];
  fs.symlinkSync("../beside", join(out, "way"));
  fs.symlinkSync("../beside/file", join(out, "replaced"));
  const refused = [
    ...["../up", `${beside}/absolute`, "way/file", ".GIT/hooks/a", "folder"].map((name) => ({
      name,
    })),
    { name: "hard", type: "link", linkname: "../beside/file" },
    link("leaves", "../beside"),
    { name: "leaves/file" },
    link("dangles", "../none"),
    link("absolute", beside),
    link("later", "here/.."),
    link("loop", "loop"),
  ];
  const kept = [link("here", "."), link("near", "folder/kept"), { name: "replaced", mode: 0o4755 }];

  const saved = await save(archiveOf(...refused, ...kept), out);

  assert.deepEqual(saved.skipped.sort(), refused.map(({ name }) => name).sort());
  assert.equal(fs.readdirSync(out).sort().join(), "folder,here,near,replaced,way");
  assert.equal(fs.lstatSync(join(out, "replaced")).mode, 0o100755);
  assert.deepEqual([fs.readdirSync(top), fs.readdirSync(beside)], [["beside", "out"], ["file"]]);
  assert.equal(fs.readFileSync(join(beside, "file"), "utf8"), "old");
});

test("a download that is cut replaces no file", async (t) => {
  const out = folderOf(t, { a: "old" });
  async function* cut() {
    yield* archiveOf({ name: "a" });
    throw new Error("cut");
  }
  await assert.rejects(save(cut(), out), /cut/);
  assert.equal(fs.readFileSync(join(out, "a"), "utf8"), "old");
});
