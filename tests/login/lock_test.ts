import { assertEquals } from "@std/assert";
import { join } from "node:path";
import { withLock } from "../../src/cli/login/login_file.ts";
import { folderWith } from "../cli/kit.ts";

Deno.test("holders of the lock take turns, and leave nothing behind", async () => {
  await using folder = await folderWith({ count: "0" });
  const add = async () => folder.write("count", `${Number(await folder.read("count")) + 1}`);
  await Promise.all([1, 2, 3, 4].map(() => withLock(join(folder.path, "count"), add)));
  assertEquals([await folder.read("count"), folder.list()], ["4", ["count"]]);
});

Deno.test("a dead process's lock is taken over, whether it is a folder or a file", async () => {
  for (const left of ["a.lock", "a.lock/inside"]) {
    await using folder = await folderWith({ [left]: "" });
    await Deno.utime(join(folder.path, "a.lock"), 1, 1);
    assertEquals([await withLock(join(folder.path, "a"), () => Promise.resolve("done")), folder.list()], ["done", []]);
  }
});
