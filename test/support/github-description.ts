import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const BLANKS = { string: "", integer: 0, number: 0, boolean: false, array: [] };
let opened;

/** GitHub's published OpenAPI description, as a judge of requests and answers. It is 13 MB, so it is read on demand. */
export function openDescription() {
  opened ??= describe(require("@octokit/openapi/generated/api.github.com.json"), require("ajv"));
  return opened;
}

function describe(document, Ajv) {
  const resolve = (node) =>
    node?.$ref
      ? resolve(
          node.$ref
            .split("/")
            .slice(1)
            .reduce((at, key) => at[key], document),
        )
      : node;
  const ajv = new Ajv({
    strict: false,
    validateFormats: false,
    validateSchema: false,
    inlineRefs: false,
    code: { optimize: false },
  });
  const [added, validators] = [new Set(), new Map()];
  // The more words of a path are fixed, the sooner it is tried.
  const paths = Object.keys(document.paths)
    .map((path) => ({ path, pattern: new RegExp(`^/api/v3${path.replace(/\{[^}]+\}/g, "[^/]+")}$`) }))
    .sort((a, b) => a.path.split("{").length - b.path.split("{").length);

  /** OpenAPI 3.0 to JSON Schema. */
  function converted({ $ref, nullable, properties, items, additionalProperties, ...schema }) {
    if ($ref) {
      const name = $ref.split("/").at(-1);
      if (!added.has(name) && added.add(name)) ajv.addSchema(converted(resolve({ $ref })), name);
      return { $ref: name };
    }
    const { type, required, enum: choices, maxLength, minLength, minItems } = schema;
    const branches = schema.oneOf ?? schema.anyOf;
    const plain = {
      ...{ type, required, enum: choices, maxLength, minLength, minItems },
      properties:
        properties && Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, converted(each)])),
      items: items && converted(items),
      anyOf: branches?.map(converted),
      allOf: schema.allOf?.map(converted),
    };
    return nullable ? { anyOf: [plain, { type: "null" }] } : plain;
  }

  function validate(schema, value, what) {
    if (!validators.has(schema)) validators.set(schema, ajv.compile(converted(schema)));
    const isValid = validators.get(schema);
    if (!isValid(value)) throw new Error(`${what}: ${ajv.errorsText(isValid.errors)}`);
  }

  function flattened(node) {
    const { allOf = [], oneOf, anyOf, ...own } = resolve(node);
    const parts = [own, ...[...allOf, ...(oneOf ?? anyOf ?? []).slice(0, 1)].map(flattened)];
    return {
      ...Object.assign({}, ...parts),
      properties: Object.assign({}, ...parts.map((part) => part.properties)),
      required: parts.flatMap((part) => part.required ?? []),
    };
  }

  /** Adds the required fields that the stand-in has no use for, and refuses a field that the description lacks. */
  function completed(node, value, what) {
    const { type, nullable, items, properties, required, enum: choices, minLength = 0 } = flattened(node);
    if (value === undefined && nullable) return null;
    if (value === undefined && type in BLANKS)
      return choices?.[0] ?? (minLength ? "0".repeat(minLength) : BLANKS[type]);
    if (Array.isArray(value)) return value.map((item) => completed(items, item, what));
    if (value !== undefined && (typeof value !== "object" || value === null)) return value;
    const keys = new Set([...required, ...Object.keys(value ?? {})]);
    return Object.fromEntries(
      [...keys].map((key) => {
        if (!properties[key]) throw new Error(`${what} has no field "${key}"`);
        return [key, completed(properties[key], value?.[key], `${what}.${key}`)];
      }),
    );
  }

  function held({ method, url, body }, [status, answer, headers]) {
    const { path } =
      paths.find((each) => each.pattern.test(url.pathname) && document.paths[each.path][method.toLowerCase()]) ?? {};
    const operation = document.paths[path]?.[method.toLowerCase()];
    if (!operation) throw new Error("there is no such operation");
    const query = (operation.parameters ?? []).map(resolve).filter((parameter) => parameter.in === "query");
    for (const [name, text] of url.searchParams) {
      const { schema } = query.find((parameter) => parameter.name === name) ?? {};
      if (!schema) throw new Error(`there is no parameter "${name}"`);
      validate(schema, schema.type === "integer" ? Number(text) : text, name);
    }
    const requestSchema = operation.requestBody?.content["application/json"].schema;
    if (operation.requestBody?.required || body) {
      validate(requestSchema, body, "the request");
      completed(requestSchema, body, "the request");
    }
    // The description leaves out refusals that any operation can give.
    const response = resolve(operation.responses[status]);
    if (!response && status < 400) throw new Error(`it never answers ${status}`);
    const schema = response?.content?.["application/json"]?.schema;
    if (!schema) return [status, answer, headers];
    const whole = completed(schema, answer, "the answer");
    validate(schema, whole, "the answer");
    return [status, whole, headers];
  }

  return {
    /** Gives the answer in full, as GitHub would send it. */
    check(request, answered, violations) {
      try {
        return held(request, answered);
      } catch (error) {
        violations.push(`${request.method} ${request.url.pathname}: ${error.message}`);
        return answered;
      }
    },
    permissions: Object.keys(document.components.schemas["app-permissions"].properties),
  };
}
