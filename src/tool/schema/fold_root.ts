// Every provider wants one plain object at the top of a tool's schema, so a union there is folded into an object
// that offers the keys of all its branches.
import { isObject, type JsonObject, listOf, textsOf } from "../../lib/json.ts";
import { propertiesOf, resolvePointer } from "./parts.ts";

const REFUSED_AT_ROOT = ["anyOf", "oneOf", "allOf", "$ref", "enum", "const", "not"];
const MAX_DEPTH = 16;
// References can multiply a key's choices at every level. Past a few times the schema's length, a key takes any value.
const MAX_GROWTH = 4;
const SPARE_ROOM = 16_000;

/** About how many more characters may be written. */
interface FoldRoom {
  left: number;
}

/** The keys that an object may have, and those that it must. */
interface ObjectShape {
  properties: Map<string, unknown>;
  required: Set<string>;
  /** The keys whose schema holds only in some branches of a union. */
  partial: Set<string>;
}

/** For each key, the shapes that have it. */
function byKey(shapes: ObjectShape[]): [string, ObjectShape[]][] {
  const holders = new Map<string, ObjectShape[]>();
  for (const shape of shapes) {
    for (const name of shape.properties.keys()) {
      if (!holders.has(name)) holders.set(name, []);
      holders.get(name)?.push(shape);
    }
  }
  return [...holders];
}

/** A schema that allows what any of the shapes allows for this key. */
function eitherOf(shapes: ObjectShape[], name: string, room: FoldRoom): unknown {
  const members = new Set(shapes.map(({ properties }) => properties.get(name)).filter((member) => member !== false));
  if (members.size <= 1) return [...members][0] ?? false;
  const byText = new Map<string, unknown>();
  for (const member of members) {
    if (room.left < 0) return {};
    const text = JSON.stringify(member);
    room.left -= text.length;
    byText.set(text, member);
  }
  const anyOf = [...byText.values()];
  return anyOf.length > 1 ? { anyOf } : anyOf[0];
}

/** The shape of an object that fits all of these. */
function intersect(shapes: ObjectShape[], room: FoldRoom): ObjectShape {
  const properties = new Map<string, unknown>();
  const partial = new Set<string>();
  for (const [name, holders] of byKey(shapes)) {
    const certain = holders.filter((shape) => !shape.partial.has(name)).map((shape) => shape.properties.get(name));
    if (certain.length === 0) partial.add(name);
    const merged = certain.length > 1
      ? Object.fromEntries(certain.filter(isObject).flatMap(Object.entries))
      : certain[0];
    properties.set(name, certain.length > 0 ? merged : eitherOf(holders, name, room));
  }
  return { properties, partial, required: new Set(shapes.flatMap((shape) => [...shape.required])) };
}

/** The shape of an object that fits any one of these. */
function unite(branches: ObjectShape[], room: FoldRoom): ObjectShape {
  const properties = new Map<string, unknown>();
  const partial = new Set<string>();
  for (const [name, holders] of byKey(branches)) {
    properties.set(name, eitherOf(holders, name, room));
    if (holders.length < branches.length || holders.some((shape) => shape.partial.has(name))) partial.add(name);
  }
  const required = [...branches[0]?.required ?? []].filter((name) =>
    branches.every((shape) => shape.required.has(name))
  );
  return { properties, partial, required: new Set(required) };
}

/** One branch's required keys, with the value of each that has only one, as in `kind="url", url`. */
function describeBranch({ properties, required }: ObjectShape): string {
  const keys = [...required].map((name) => {
    const member: JsonObject = Object(properties.get(name));
    const values = "const" in member ? [member.const] : listOf(member.enum);
    return values.length === 1 ? `${name}=${JSON.stringify(values[0])}` : name;
  });
  return `(${keys.join(", ")})`;
}

export function foldRoot(root: JsonObject): JsonObject {
  if (!REFUSED_AT_ROOT.some((keyword) => keyword in root)) return root;
  const shapes = new Map<JsonObject, ObjectShape>();
  const notes: string[] = [];
  const room = { left: JSON.stringify(root).length * MAX_GROWTH + SPARE_ROOM };

  function shapeOf(schema: unknown, depth: number): ObjectShape {
    if (!isObject(schema) || depth > MAX_DEPTH) return intersect([], room);
    const known = shapes.get(schema);
    if (known) return known;
    const own = {
      properties: new Map(Object.entries(propertiesOf(schema))),
      required: new Set(textsOf(schema.required)),
      partial: new Set<string>(),
    };
    // Stands in for the result until it is known, so that references which form a circle end.
    shapes.set(schema, own);
    const bases = [resolvePointer(schema.$ref, root), ...listOf(schema.allOf)];
    let shape = intersect([...bases.map((base) => shapeOf(base, depth + 1)), own], room);
    for (const union of [schema.anyOf, schema.oneOf]) {
      const objects = listOf(union).filter((branch) => isObject(branch) && allowsObject(branch));
      const branches = objects.map((branch) => shapeOf(branch, depth + 1));
      shape = intersect([shape, unite(branches, room)], room);
      const described = new Set(branches.map(describeBranch));
      const note = `Give at least the keys of one of these: ${[...described].join(" or ")}.`;
      if (described.size > 1 && (room.left -= note.length) >= 0) notes.push(note);
    }
    shapes.set(schema, shape);
    return shape;
  }

  const { properties, required } = shapeOf(root, 0);
  const description = textsOf([root.description, ...notes]).join("\n");
  return {
    ...Object.fromEntries(Object.entries(root).filter(([keyword]) => !REFUSED_AT_ROOT.includes(keyword))),
    properties: Object.fromEntries(properties),
    ...(required.size > 0 && { required: [...required] }),
    ...(description && { description }),
  };
}

export function allowsObject({ type = "object" }: JsonObject): boolean {
  return [type].flat().includes("object");
}
