import { assertEquals } from "@std/assert";
import { join } from "node:path";
import { TYPED_PROJECT } from "../package/typed_calls.ts";
import { folderWith, ROOT } from "./kit.ts";

Deno.test("with the lock's types, a wrong call does not compile, and a card's text stays text", async () => {
  const calls = TYPED_PROJECT["calls.ts"].replaceAll("./tools.js", "./tools.ts");
  await using folder = await folderWith({ ...TYPED_PROJECT, "calls.ts": calls });
  for (const _time of ["first", "again"]) assertEquals((await folder.run(["lock", "--types", "tools.ts"])).code, 0);
  const args = ["check", "--quiet", "--config", join(ROOT, "deno.json"), "calls.ts"];
  const { code, stderr } = await folder.exec(Deno.execPath(), args).done;
  assertEquals(code, 0, stderr + await folder.read("tools.ts"));
});
