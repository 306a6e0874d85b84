import { outputOf } from "./bundle.ts";

/** The files of a new certificate for 127.0.0.1 that is its own authority. Any user may read them. */
export async function selfSigned() {
  const folder = await Deno.makeTempDir();
  const [cert, key] = [`${folder}/cert.pem`, `${folder}/key.pem`];
  const kind = ["-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"];
  const name = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const notAuthority = ["-addext", "basicConstraints=CA:FALSE"];
  await outputOf("openssl", ["req", ...kind, ...name, ...notAuthority, "-out", cert, "-keyout", key]);
  for (const path of [folder, key]) await Deno.chmod(path, 0o755);
  return { cert, key, [Symbol.asyncDispose]: () => Deno.remove(folder, { recursive: true }) };
}
