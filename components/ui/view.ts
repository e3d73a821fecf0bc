import {
  createLoader,
  createParser,
  createSerializer,
  type inferParserType,
  type Nullable,
  type ParserMap,
  type parseAsString,
} from "nuqs/server";
import type { z } from "zod";

interface View<Parameters extends ParserMap> {
  parameters: Parameters;
  load: ReturnType<typeof createLoader<Parameters>>;
  href: (path: string, view: Partial<Nullable<inferParserType<Parameters>>>) => string;
}

/** What a page shows, as its URL holds it: filters, order and page number. */
export function defineView<Parameters extends ParserMap>(parameters: Parameters): View<Parameters> {
  const serialize = createSerializer(parameters);
  // nuqs leaves other characters than ASCII as they are, which a redirect's Location header cannot hold.
  const href = (path: string, view: Partial<Nullable<inferParserType<Parameters>>>): string =>
    serialize(path, view).replace(/[^ -~]+/gu, encodeURIComponent);
  return { parameters, load: createLoader(parameters), href };
}

export type ViewOf<Defined extends { parameters: ParserMap }> = inferParserType<Defined["parameters"]>;

/** Text that the API would refuse counts as none. */
export function textParameter(
  schema: z.ZodType<string | undefined>,
): ReturnType<typeof parseAsString.withDefault> {
  const parse = (text: string): string | null => schema.safeParse(text).data ?? null;
  return createParser({ parse, serialize: String }).withDefault("");
}
