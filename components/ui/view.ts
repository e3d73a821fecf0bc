import { createLoader, createSerializer, type inferParserType, type ParserMap } from "nuqs/server";

interface View<Parameters extends ParserMap> {
  parameters: Parameters;
  load: ReturnType<typeof createLoader<Parameters>>;
  href: ReturnType<typeof createSerializer<Parameters>>;
}

/** What a page shows, as its URL holds it: filters, order and page number. */
export function defineView<Parameters extends ParserMap>(parameters: Parameters): View<Parameters> {
  return { parameters, load: createLoader(parameters), href: createSerializer(parameters) };
}

export type ViewOf<Defined extends { parameters: ParserMap }> = inferParserType<Defined["parameters"]>;
