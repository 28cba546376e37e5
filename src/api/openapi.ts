import { jsonSchemaTransform } from "fastify-type-provider-zod";
import { ruleFor } from "./access/rules.ts";

/** Describes a route for the OpenAPI document, with the role that it needs. */
export const describeRoute: typeof jsonSchemaTransform = (input) => {
  const { schema, url } = jsonSchemaTransform(input);
  const { method, config } = input.route;
  const access = config?.isPublic ? { security: [] } : { "x-role": ruleFor(String([method].flat()[0]), url).role };
  return { url, schema: { ...schema, ...access } };
};
