import { validate } from "@readme/openapi-parser";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { FEATURES } from "../server/features.ts";
import { describeApi } from "../server/platform/http/openapi.ts";
import { useSampleProduct } from "./releases/sample-product.ts";

const fixture = useSampleProduct();
const document = describeApi(FEATURES);
const ajv = new Ajv2020({ strict: false, validateFormats: false });

/** No field may be there that the document does not name. */
function closed(schema) {
  return JSON.parse(JSON.stringify(schema), (key, value) => {
    const parts = value?.allOf?.map(
      (part) => (document.components.schemas[part.$ref?.split("/").at(-1)] ?? part).properties,
    );
    if (parts)
      return { type: "object", properties: Object.assign({}, ...parts), additionalProperties: false };
    return key !== "properties" && value?.type === "object" && value.properties
      ? { additionalProperties: false, ...value }
      : value;
  });
}

function faults(content, answer) {
  const check = ajv.compile(
    closed({ ...content["application/json"].schema, components: document.components }),
  );
  return check(answer) ? [] : check.errors;
}

test("the served document is valid OpenAPI", async () => {
  const served = await (await fixture.read("/api/v1/openapi.json")).json();
  expect(served).toEqual(document);
  expect(await validate(served)).toMatchObject({ valid: true });
});

const reads = Object.entries(document.paths).flatMap(([path, { get }]) => {
  const content = get?.responses[200]?.content;
  return content?.["application/json"]?.schema ? [[path, content]] : [];
});

test.each(reads)("GET %s answers as the document says", async (path, content) => {
  const response = await fixture.read(path);
  expect(response.status).toBe(200);
  expect(faults(content, await response.json())).toEqual([]);
});

test.each([
  ["/api/v1/indexes", { limit: 501 }, "limit"],
  ["/api/v1/indexes", { offset: -1 }, "offset"],
  ["/api/v1/indexes/{id}/history", { maxPoints: 2001 }, "maxPoints"],
  ["/api/v1/indexes/{id}/history", { from: "1980-01-01T00:00:00Z" }, "from"],
])("%s with %j is beyond a limit, and fails in the documented shape", async (path, query, field) => {
  const response = await fixture.read(path, query);
  const answer = await response.json();
  expect([response.status, Object.keys(answer.error.fields)]).toEqual([400, [field]]);
  expect(faults(document.components.responses.Failure.content, answer)).toEqual([]);
});
