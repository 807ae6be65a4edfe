// Works out from a tool's JSON Schema what a form can ask for. A schema comes from a server, so any part may be amiss.

/** @import { Schema } from "./shapes.js" */

/**
 * What a schema allows, with its references followed and its branches joined. It is never narrower than the schema.
 * @typedef {object} Shape
 * @property {string[]} [types] absent if any type is allowed
 * @property {unknown[]} [choices] present if only these values are allowed
 * @property {Map<string, unknown[]>} properties for each member, the schemas that it must meet
 * @property {string[]} required
 * @property {unknown} [default]
 * @property {string} [description]
 */

/** How many schemas one shape may be read from. References can otherwise multiply without end. */
const mostSchemas = 2000;

/**
 * Reports whether a value is a JSON object. A number that is kept as it was written is not one.
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && JSON.stringify(value).startsWith("{");
}

/**
 * @param {unknown} a
 * @param {unknown} b
 */
export function same(a, b) {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** @param {unknown} value */
function list(value) {
  return Array.isArray(value) ? value : [];
}

/** @returns {Shape} */
function anything() {
  return { properties: new Map(), required: [] };
}

/**
 * Returns what a reference within the schema points to, such as #/$defs/Colour.
 * @param {unknown} root
 * @param {string} reference
 */
function lookUp(root, reference) {
  const [start, ...path] = reference.split("/");
  if (start !== "#") return undefined;
  try {
    const names = path.map((part) => decodeURIComponent(part).replaceAll("~1", "/").replaceAll("~0", "~"));
    return names.reduce((node, name) => Object(node)[name], root);
  } catch {
    return undefined; // its percent signs are not escapes
  }
}

/**
 * @param {string[]} types
 * @param {string} type
 */
function admits(types, type) {
  return types.includes(type) || (type === "integer" && types.includes("number"));
}

/**
 * The shape of the values that meet both shapes. The first one's words win.
 * @param {Shape} a
 * @param {Shape} b
 * @returns {Shape}
 */
function both(a, b) {
  const [ours, theirs] = [a.types, b.types];
  const properties = new Map(a.properties);
  for (const [name, schemas] of b.properties) properties.set(name, [...(properties.get(name) ?? []), ...schemas]);
  return {
    types:
      ours && theirs
        ? [...new Set([...ours, ...theirs])].filter((type) => admits(ours, type) && admits(theirs, type))
        : (ours ?? theirs),
    choices: a.choices?.filter((value) => b.choices?.some((other) => same(value, other)) ?? true) ?? b.choices,
    properties,
    required: [...a.required, ...b.required],
    default: a.default === undefined ? b.default : a.default,
    description: a.description ?? b.description,
  };
}

/**
 * The shape of the values that meet any of some shapes.
 * @param {Shape[]} shapes
 * @returns {Shape}
 */
function either(shapes) {
  if (shapes.length === 0) return anything();
  /** @type {Map<string, unknown[]>} */
  const properties = new Map();
  for (const name of new Set(shapes.flatMap((shape) => [...shape.properties.keys()]))) {
    const stated = shapes.filter((shape) => shape.properties.has(name));
    properties.set(name, [{ anyOf: stated.map((shape) => ({ allOf: shape.properties.get(name) })) }]);
  }
  const choices = shapes.flatMap((shape) => shape.choices ?? []);
  const distinct = new Map(choices.map((value) => [JSON.stringify(value), value]));
  return {
    types: shapes.every(({ types }) => types) ? [...new Set(shapes.flatMap(({ types }) => types ?? []))] : undefined,
    choices: shapes.every((shape) => shape.choices) ? [...distinct.values()] : undefined,
    properties,
    required: shapes[0].required.filter((name) => shapes.every(({ required }) => required.includes(name))),
    default: shapes.find((shape) => shape.default !== undefined)?.default,
    description: shapes.find(({ description }) => description)?.description,
  };
}

/** @param {unknown} value */
function typeOf(value) {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  if (isObject(value)) return "object";
  return typeof value === "string" || typeof value === "boolean" ? typeof value : "number";
}

/**
 * Reports whether a value has one of some types.
 * @param {string[]} types
 * @param {unknown} value
 */
export function admitsValue(types, value) {
  return admits(types, /^-?\d+$/.test(JSON.stringify(value)) ? "integer" : typeOf(value));
}

/**
 * The shape that a schema states itself, without its references and branches.
 * @param {Schema} schema
 * @returns {Shape}
 */
function own(schema) {
  const stated = [schema.type].flat().filter((type) => typeof type === "string");
  const listed = "const" in schema ? [schema.const] : list(schema.enum);
  const types = stated.length > 0 ? stated : [...new Set(listed.map(typeOf))];
  if (types.length > 0 && schema.nullable === true) types.push("null");
  const few = types.length > 0 && types.every((type) => ["boolean", "null"].includes(type));
  const choices = few ? [true, false, null].filter((value) => types.includes(typeOf(value))) : undefined;
  return {
    types: types.length > 0 ? types : undefined,
    choices: listed.length > 0 ? listed : choices,
    properties: new Map(Object.entries(Object(schema.properties)).map(([name, member]) => [name, [member]])),
    required: list(schema.required),
    default: schema.default,
    description: typeof schema.description === "string" ? schema.description : undefined,
  };
}

/**
 * Returns the shape of the values that meet all of some schemas.
 * @param {unknown[]} schemas
 * @param {unknown} root the tool's whole schema, which references point into
 */
export function shapeOf(schemas, root) {
  let allowance = mostSchemas;
  /** @type {(node: unknown, within: unknown[]) => Shape} */
  const read = (node, within) => {
    allowance--;
    if (typeof node !== "object" || node === null || within.includes(node) || allowance < 0) return anything();
    const schema = /** @type {Schema} */ (node);
    const readEach = (/** @type {unknown} */ nodes) => list(nodes).map((each) => read(each, [...within, node]));
    const target = typeof schema.$ref === "string" ? lookUp(root, schema.$ref) : undefined;
    const parts = [
      ...readEach([target, ...list(schema.allOf)]),
      either(readEach(schema.anyOf)),
      either(readEach(schema.oneOf)),
    ];
    return parts.reduce(both, own(schema));
  };
  return read({ allOf: schemas }, []);
}
