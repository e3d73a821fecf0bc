import type { Outline } from "./outline.ts";

/** Slack refuses a section of more than 3,000 characters. A long `text` may be split, out of its code block. */
const MOST_LENGTH = 2900;

/** The zero-width space keeps a receiver that looks for bare mentions from finding one. */
function escaped(text: string): string {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/@(?=channel|here|everyone|all)/gi, "@\u200b");
}

function fitted(text: string): string {
  const whole = escaped(text);
  const cut = whole.slice(0, MOST_LENGTH).replace(/&\w*$|[\ud800-\udbff]$/, "");
  return whole.length > MOST_LENGTH ? `${cut}…` : whole;
}

function plainSection(text: string): object {
  return { type: "section", text: { type: "plain_text", text: fitted(text), emoji: false } };
}

/**
 * Slack shows the blocks, in which plain text has no markup. Other receivers show `text` as Markdown, which
 * has no escape that they all know, so there the words stand in a code block that no name can close.
 */
export function slackBody({ title, sections }: Outline): string {
  const paragraphs = sections.map(({ heading, lines }) => [heading, ...lines].join("\n"));
  const link = (url: string): string => `<${escaped(url)}|Open in Leafwatch>`;
  const fenced = fitted([title, ...paragraphs].join("\n\n")).replaceAll("`", "ˋ");
  const firstUrl = sections[0]?.url;
  return JSON.stringify({
    text: `\`\`\`\n${fenced}\n\`\`\`${firstUrl ? `\n${link(firstUrl)}` : ""}`,
    blocks: [
      plainSection(title),
      ...sections.flatMap(({ url }, at) => [
        plainSection(paragraphs[at] ?? ""),
        ...(url
          ? [{ type: "context", elements: [{ type: "mrkdwn", text: link(url), verbatim: true }] }]
          : []),
      ]),
    ],
    parse: "none",
    link_names: false,
    unfurl_links: false,
    unfurl_media: false,
  });
}
