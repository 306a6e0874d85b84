// Writes a model file in the GGUF format, version 3: a header, typed metadata, a list of tensors, and their values.

const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const FLOAT32_TENSOR = 0;
const ALIGNMENT = 32;

const uint32 = (value) => Uint32Array.of(value);
const uint64 = (value) => BigUint64Array.of(BigInt(value));

function string(text) {
  const bytes = new TextEncoder().encode(text);
  return [uint64(bytes.length), bytes];
}

/** A value's type and its bytes. A list holds strings or whole numbers. */
function typed(value) {
  if (typeof value === "string") return [uint32(TYPES.string), string(value)];
  if (typeof value === "boolean") return [uint32(TYPES.bool), Uint8Array.of(Number(value))];
  if (Number.isInteger(value)) return [uint32(TYPES.uint32), uint32(value)];
  if (typeof value === "number") return [uint32(TYPES.float32), Float32Array.of(value)];
  const isText = typeof value[0] === "string";
  const items = isText ? value.map(string) : Int32Array.from(value);
  return [uint32(TYPES.array), uint32(isText ? TYPES.string : TYPES.int32), uint64(value.length), items];
}

/** `tensors` maps a name to `{ shape, values }`, where `values` is a Float32Array of a multiple of eight numbers. */
export function ggufFile(metadata, tensors) {
  let offset = 0;
  const tensorList = Object.entries(tensors).map(([name, { shape, values }]) => {
    const start = offset;
    offset += values.byteLength;
    return [string(name), uint32(shape.length), shape.map(uint64), uint32(FLOAT32_TENSOR), uint64(start)];
  });
  const fields = Object.entries(metadata).map(([key, value]) => [string(key), typed(value)]);
  const header = ["GGUF", uint32(3), uint64(tensorList.length), uint64(fields.length)];
  const head = new Blob([header, fields, tensorList].flat(Infinity));
  const padding = new Uint8Array((ALIGNMENT - head.size % ALIGNMENT) % ALIGNMENT);
  return new Blob([head, padding, ...Object.values(tensors).map(({ values }) => values)]);
}
