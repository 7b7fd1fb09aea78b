import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";

import { save } from "../../sdk/typescript/dist/node/download.js";
import { folderOf, gateway, keyPair, token, WAYS } from "./support.mjs";

const tar = createRequire(new URL("../../sdk/typescript/", import.meta.url))("tar-stream");

function archiveOf(...headers) {
  const archive = tar.pack();
  for (const header of headers) archive.entry(header, header.type ? undefined : "new");
  archive.finalize();
  return archive;
}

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

test("a hard link is not saved", async (t) => {
  const saved = await save(archiveOf({ name: "a", type: "link", linkname: "../b" }), folderOf(t));
  assert.deepEqual(saved.skipped, ["a"]);
});

test("a session follows its folders, and local work outlasts the artifacts", async (t) => {
  const [one, two] = [folderOf(t, { a: "old", b: "old", gone: "" }), folderOf(t, { other: "" })];
  const [client, sessionId] = [WAYS.http(gateway.url, keyPair), "folders"];
  await client.run("touch made", { sessionId, upload: [one, two] });
  fs.rmSync(join(one, "gone"));
  const task = { sessionId, upload: one, artifacts: ["a", "b", "c"] };
  const call = await client.run("ls; printf new | tee a b > c", task);
  assert.equal(call.stdout, "a\nb\nmade\nother\n");
  for (const name of ["b", "c"]) fs.writeFileSync(join(one, name), "mine");

  const saved = await client.saveArtifacts(call.taskId, one);

  assert.deepEqual(saved.files, [join(one, "a")]);
  assert.deepEqual(Object.keys(saved.beside), [join(one, "b"), join(one, "c")]);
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
