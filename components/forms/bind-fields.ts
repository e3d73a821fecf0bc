/** The first error at one of these paths or below it, as of a list's item. */
export function errorUnder(errors: Record<string, string>, ...paths: string[]): string | undefined {
  return Object.entries(errors).find(([field]) =>
    paths.some((path) => `${field}.`.startsWith(`${path}.`)),
  )?.[1];
}

/** A draft, or one section of it, with the form's errors by request field. */
export interface DraftProps<Draft> {
  draft: Draft;
  errors: Record<string, string>;
  edit: (change: Partial<Draft>) => void;
}

/** Gives the props of the field of that name. */
export type FieldBinder<Draft> = <Name extends keyof Draft & string>(
  name: Name,
) => { value: Draft[Name]; error: string | undefined; onChange(value: Draft[Name]): void };

/** `prefixes` say where the request has the draft's fields, such as "connection.". */
export function bindFields<Draft>(form: DraftProps<Draft>, prefixes = [""]): FieldBinder<Draft> {
  return (name) => ({
    value: form.draft[name],
    error: errorUnder(form.errors, ...prefixes.map((prefix) => prefix + name)),
    onChange: (value) => form.edit({ [name]: value } as unknown as Partial<Draft>),
  });
}
