import { type Alias, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, visit, type YAMLMap } from "yaml";
import type { Remark } from "../model/import.ts";
import { type Cell, type Field, fieldNamed, plainName, quoteName, type Row } from "./fields.ts";
import { limitAliases, parseDocuments } from "./yaml-documents.ts";

// This walks the syntax tree, which alone knows each value's line, and that 007 or 1e3 was written so.

const GROUPS = ["connection", "databases", "budget"];
const QUOTE_IT = "Put a value in quotes if it starts with punctuation or holds a colon.";

interface Setting {
  key: string;
  value: unknown;
  line: number;
}

class YamlReader {
  readonly faults: Remark[] = [];
  readonly #lines = new LineCounter();
  readonly #targets = new Map<Alias, unknown>();
  readonly #merged = new Map<YAMLMap, Setting[]>();

  read(text: string): Row[] {
    const documents = parseDocuments(text, this.#lines);
    for (const document of documents) {
      // The parser's own messages may quote a password.
      for (const { code, pos } of [...document.errors, ...document.warnings]) {
        const fix = code === "TAB_AS_INDENT" ? "Indent with spaces." : `Check the indentation. ${QUOTE_IT}`;
        this.#fault(this.#lines.linePos(pos[0]).line, `This is not valid YAML. ${fix}`);
      }
      const anchors = new Map<string, unknown>();
      visit(document, {
        Node: (_, node) => {
          if (isAlias(node) && anchors.has(node.source)) this.#targets.set(node, anchors.get(node.source));
          else if (isAlias(node)) this.#fault(this.#lineOf(node), `* refers to no anchor. ${QUOTE_IT}`);
          else if (node.anchor) anchors.set(node.anchor, node);
        },
      });
    }
    limitAliases(documents, this.#targets);
    return this.faults.length > 0 ? [] : documents.flatMap(({ contents }) => this.#fleet(contents));
  }

  #fault(line: number, message: string): [] {
    this.faults.push({ line, message });
    return [];
  }

  #lineOf(node: unknown): number {
    return isNode(node) && node.range ? this.#lines.linePos(node.range[0]).line : 1;
  }

  #resolve(node: unknown): unknown {
    return isAlias(node) ? this.#targets.get(node) : node;
  }

  /** With `<<` applied. Each mapping is worked out once, so aliases can neither loop nor multiply. */
  #settings(map: YAMLMap): Setting[] {
    const known = this.#merged.get(map);
    if (known) return known;
    this.#merged.set(map, []);
    const written = map.items.map(({ key, value }) => ({
      key: isScalar(key) ? (key.source ?? "") : "",
      value: this.#resolve(value),
      line: this.#lineOf(key),
    }));
    const settings = written.filter(({ key }) => key !== "<<");
    const keys = new Set(settings.map(({ key }) => plainName(key)));
    for (const { value, line } of written.filter(({ key }) => key === "<<")) {
      for (const source of isSeq(value) ? value.items.map((item) => this.#resolve(item)) : [value]) {
        const offered = isMap(source)
          ? this.#settings(source)
          : this.#fault(line, "<< takes a mapping's alias.");
        const fresh = offered.filter(({ key }) => !keys.has(plainName(key)));
        for (const setting of fresh) {
          keys.add(plainName(setting.key));
          settings.push(setting);
        }
      }
    }
    this.#merged.set(map, settings);
    return settings;
  }

  #fleet(root: unknown): Row[] {
    if (!isMap(root)) return this.#servers(root);
    return this.#settings(root).flatMap(({ key, value, line }) => {
      if (plainName(key) === "servers") return this.#servers(value);
      if (fieldNamed(key) === "notes" || (isMap(value) && value.anchor)) return [];
      return this.#fault(
        line,
        `The key${quoteName(key)} is unknown here. List the servers under "servers:".`,
      );
    });
  }

  #servers(node: unknown): Row[] {
    if (isSeq(node))
      return node.items.flatMap((item) => this.#server(this.#resolve(item), this.#lineOf(item), []));
    if (isScalar(node) && node.value === null) return [];
    if (!isMap(node))
      return this.#fault(this.#lineOf(node), 'Give a list of servers, each starting "- name:".');
    return this.#settings(node).flatMap(({ key, value, line }) =>
      this.#server(value, line, [{ field: "name", value: key, line }]),
    );
  }

  #server(node: unknown, line: number, named: Cell[]): Row[] {
    if (isScalar(node) && named.length === 0 && node.value === null) return [];
    if (isScalar(node) && named.length > 0)
      return [{ line, cells: [...named, ...this.#cell("connection", node, line)] }];
    if (!isMap(node)) return this.#fault(line, "Give a server as keys and values, such as name: and host:.");
    const faultCount = this.faults.length;
    const settings = this.#settings(node).flatMap((setting) =>
      GROUPS.includes(plainName(setting.key)) && isMap(setting.value)
        ? this.#settings(setting.value)
        : setting,
    );
    const keys = [...named.map(({ field }) => field), ...settings.map(({ key }) => key)];
    const cells = settings.flatMap(({ key, value, line: at }) => {
      const field = fieldNamed(key, keys);
      if (field) return field === "notes" ? [] : this.#cell(field, value, at);
      // In { password: a,b } the b becomes a key with no value.
      return this.#fault(
        at,
        `The key${value ? quoteName(key) : ""} is unknown. Correct it, or start it with x- to ignore it.`,
      );
    });
    return [{ line, cells: [...named, ...cells], isDamaged: this.faults.length > faultCount }];
  }

  #cell(field: Field, node: unknown, line: number): Cell[] {
    if (isScalar(node)) {
      const text = node.source ?? "";
      if (
        field === "password" &&
        text === "" &&
        node.type === "PLAIN" &&
        (node.anchor || node.comment || node.tag)
      )
        return this.#fault(line, `password: YAML reads this as no value. ${QUOTE_IT}`);
      return [{ field, value: node.value === null && text !== "" ? null : text, line }];
    }
    const items = isSeq(node) ? node.items.map((item) => this.#resolve(item)) : [null];
    if (!items.every(isScalar)) return this.#fault(line, `${field}: Give the value as text. ${QUOTE_IT}`);
    return [{ field, value: items.map(({ source }) => source ?? ""), line }];
  }
}

export function readYaml(text: string, report: { faults: Remark[] }): Row[] {
  const reader = new YamlReader();
  const rows = reader.read(text);
  for (const fault of reader.faults) report.faults.push(fault);
  return rows;
}
