import mime from "mime";

/** Where `mime` has no extension or an unusual one. */
const EXTENSIONS = new Map([
  ["application/yaml", ".yaml"],
  ["audio/mpeg", ".mp3"],
  ["audio/ogg", ".ogg"],
]);

/** Other types get no extension, so that a file with no name never becomes a program such as `file.exe`. */
const DOCUMENT_TYPE =
  /^(image|audio|video)\/|^text\/(plain|markdown|csv|tab-separated-values|html)$|^application\/(json|xml|pdf|zip|vnd\.openxmlformats-.*)$/;

/** The extension, with its dot, for a file that came without a name. It may be empty. */
export function extensionOf(mediaType = ""): string {
  const type = mediaType.split(";")[0].trim().toLowerCase();
  const extension = DOCUMENT_TYPE.test(type) ? mime.getExtension(type) : undefined;
  return EXTENSIONS.get(type) ?? (extension ? `.${extension}` : "");
}
