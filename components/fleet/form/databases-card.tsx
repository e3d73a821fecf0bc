import type { ReactNode } from "react";
import { errorUnder } from "@/components/forms/field-errors.ts";
import { quotePattern } from "@/components/forms/typed-values.ts";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { TextAreaField } from "@/components/ui/field.tsx";
import type { DatabaseFilter } from "@/server/clusters/model.ts";
import { databasesOf } from "./draft.ts";
import type { ServerFormState } from "./use-server-form.ts";

function describe({ include, exclude }: DatabaseFilter): string {
  if (include.length === 0) return "No database would be watched.";
  const included = include.includes("*")
    ? "every database"
    : `databases that match ${include.map(quotePattern).join(", ")}`;
  return `Leafwatch watches ${included}${exclude.length > 0 ? `, except ${exclude.map(quotePattern).join(", ")}` : ""}. It finds new ones by itself.`;
}

export function DatabasesCard({ form: { draft, edit, errors } }: { form: ServerFormState }): ReactNode {
  const bound = (list: keyof DatabaseFilter): Omit<Parameters<typeof TextAreaField>[0], "label"> => ({
    value: draft.databases[list],
    error: errorUnder(errors, `databases.${list}`),
    onChange: (text) => edit(({ databases }) => ({ databases: { ...databases, [list]: text } })),
  });
  return (
    <Card title="Databases" description={describe(databasesOf(draft.databases))}>
      <Disclosure label="Choose databases" reveals={Boolean(errorUnder(errors, "databases"))}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2">
            <TextAreaField
              label="Include"
              hint="One pattern on each line. * is any text, and ? is one character. Letter case matters."
              {...bound("include")}
            />
            <TextAreaField
              label="Exclude"
              hint="One on each line. These win over the included. An excluded database keeps its history."
              {...bound("exclude")}
            />
          </div>
        </CardBody>
      </Disclosure>
    </Card>
  );
}
