import { assertEquals } from "@std/assert";
import { join } from "node:path";
import { sleep } from "../../src/lib/wait.ts";
import { withLock } from "../../src/cli/login/lock.ts";
import { folderWith } from "../cli/kit.ts";

Deno.test("a dead process's lock is left to the waiter that is already removing it, unless that one died too", async () => {
  await using folder = await folderWith({ "lock": "dead", "lock.removing": "" });
  const path = join(folder.path, "lock");
  await Deno.utime(path, 1, 1);
  const held = withLock(path, () => folder.list());
  await sleep(60);
  assertEquals(await folder.read("lock"), "dead");
  await Deno.utime(`${path}.removing`, 1, 1);
  assertEquals([await held, folder.list()], [["lock"], []]);
});

Deno.test("a holder that lost its lock does not remove the next holder's", async () => {
  await using folder = await folderWith();
  await withLock(join(folder.path, "lock"), () => folder.write("lock", "the next holder"));
  assertEquals(await folder.read("lock"), "the next holder");
});
