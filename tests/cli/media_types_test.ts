import { assertEquals } from "@std/assert";
import { mediaTypeOf } from "../../src/cli/call/files.ts";
import { extensionOf } from "../../src/lib/file_extension.ts";

Deno.test("A file's type comes from its extension, and source code is not taken for video or XML", () => {
  const names = ["a/b.CSV", "b.yml", "b.log", "b.m4a", "b.ts", "b.rs", "png", ""];
  const types = ["text/csv", "application/yaml", "text/plain", "audio/mp4", undefined, undefined, undefined, undefined];
  assertEquals(names.map(mediaTypeOf), types);
});

Deno.test("A file with no name gets the usual extension, but never a program's", () => {
  const types = ["image/jpeg", "audio/mpeg", "audio/ogg", "Text/Plain; charset=utf-8", "application/yaml"];
  assertEquals(types.map(extensionOf), [".jpg", ".mp3", ".ogg", ".txt", ".yaml"]);
  const others = ["application/x-msdownload", "text/javascript", "application/octet-stream", undefined];
  assertEquals(others.map(extensionOf), ["", "", "", ""]);
});
