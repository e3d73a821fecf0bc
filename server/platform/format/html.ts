/** Text that is already safe to put in a page. Only `html` makes it. */
class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}
export type Html = Markup;

/** Null and false leave nothing, so that a part can stand behind `&&`. */
export type Content = Html | string | null | undefined | false | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  // A parser would turn a bare carriage return into a line feed, and so change a name in a statement.
  if (typeof content === "string") return content.replace(/[&<>"'\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return content ? content.map(render).join("") : "";
}

/** Every string that is put in is escaped, for an element's text or a quoted attribute. */
export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Markup(parts.map((part, at) => part + render(contents[at])).join(""));
}
