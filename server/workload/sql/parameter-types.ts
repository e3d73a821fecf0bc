import type { A_Expr, Node } from "libpg-query";
import { branchesOf, type ColumnTypes, ExpressionTypes, outputsOf, type Slot } from "./expression-types.ts";
import { as, findAll, lastNameOf, walk } from "./tree.ts";

// A number had a type, and the parameter that took its place has none. The server infers most from what stands
// beside them. This declares the rest, which it would refuse, or would wrongly take for text.

/** Leaves the type to the server. */
const INFERRED = "unknown";
const GUESSES = ["int4", "text", "timestamptz", "numeric", "bool", "uuid", "interval", "jsonb"];
const ARGUMENT_GUESSES = [INFERRED, ...GUESSES, "text[]", "int4[]"];
const MOST_VARIANTS = 200;

const COMPARISON = /^(=|<>|<|<=|>|>=|(NOT )?BETWEEN( SYMMETRIC)?)$/;
const ARITHMETIC = /^[-+*/%^&|#]$|^(<<|>>)$/;
/** Functions that take any type, and so tell the server nothing. */
const TAKES_ANYTHING =
  /^(concat(_ws)?|format|count|num_(non)?nulls|to_jsonb?|array_agg|jsonb?_(build_\w+|(object_)?agg))$/;
const TAKES_NUMBERS = /^(sum|avg|abs|generate_series|round|trunc|mod)$/;
const TAKES_ARRAY_FIRST = /^(unnest|cardinality|array_(length|upper|lower|to_string|to_json))$/;

/** Parameters that share a type, and the types to try for them. */
interface Choice {
  slots: Slot[];
  /** The likeliest first. */
  types: string[];
  /** The operator or function that they are given to, which the server's error is likely to name. */
  owner: string;
}

class Chooser {
  readonly choices: Choice[] = [];
  readonly #chosen = new Set<number>();
  readonly #types: ExpressionTypes;

  constructor(tree: unknown, columnTypes: ColumnTypes) {
    this.#types = new ExpressionTypes(tree, columnTypes);
    // The first choice for a parameter holds, so the surest come first.
    for (const { arg } of findAll("NullTest", tree))
      if (as("ParamRef", arg)) this.#choose([arg], ["text"], "");
    walk(tree, (kind, fields) => this.#matchSiblings({ [kind]: fields } as Node));
    for (const select of findAll("SelectStmt", tree))
      if (select.larg || select.valuesLists)
        for (const { values } of outputsOf(select)) this.#match(values, "UNION");
    for (const operation of findAll("A_Expr", tree)) this.#chooseOperands(operation);
    for (const { funcname, args = [] } of findAll("FuncCall", tree))
      this.#chooseArguments(lastNameOf(funcname), args);
    walk(tree, (kind, fields) => this.#chooseRest({ [kind]: fields } as Node));
  }

  #choose(nodes: (Node | undefined)[], types: string[], owner: string): void {
    const slots = nodes
      .flatMap((node) => this.#types.slotsOf(node) ?? [])
      .filter(({ number }) => !this.#chosen.has(number));
    for (const { number } of slots) this.#chosen.add(number);
    if (slots.length > 0) this.choices.push({ slots, types: [...new Set(types)], owner });
  }

  /** Expressions that must have one type. The server does that for a bare parameter, unless it is in a subquery. */
  #match(nodes: (Node | undefined)[], owner: string, infersBare = false): void {
    const typed = nodes.filter((node) => node && !this.#types.slotsOf(node));
    const open = infersBare ? nodes.filter((node) => !as("ParamRef", node)) : nodes;
    const known = typed.flatMap((node) => this.#types.typeOf(node) ?? []).slice(0, 1);
    if (/^(date|timestamp)/.test(known[0] ?? ""))
      for (const node of typed) this.#chooseShiftedTime(node, known);
    if (typed.length === 0 || open.length === typed.length) return;
    this.#choose(open, [...(known.length > 0 ? known : [INFERRED]), ...GUESSES], owner);
  }

  /** `$1 - $2`, where a time is expected. */
  #chooseShiftedTime(node: Node | undefined, timeTypes: string[]): void {
    const { name, lexpr, rexpr } = as("A_Expr", node) ?? {};
    const operator = lastNameOf(name);
    if (!/^[-+]$/.test(operator) || !as("ParamRef", lexpr) || !as("ParamRef", rexpr)) return;
    this.#choose([lexpr], timeTypes, operator);
    this.#choose([rexpr], ["interval"], operator);
  }

  #matchSiblings(node: Node): void {
    const [operation, link, select] = [as("A_Expr", node), as("SubLink", node), as("SelectStmt", node)];
    if (operation) {
      const { kind, lexpr, rexpr } = operation;
      const operator = lastNameOf(operation.name);
      const elements = as("A_ArrayExpr", rexpr)?.elements;
      if (elements && (kind === "AEXPR_OP_ANY" || kind === "AEXPR_OP_ALL"))
        this.#match([lexpr, ...elements], operator);
      else if (COMPARISON.test(operator))
        this.#match([lexpr, ...(as("List", rexpr)?.items ?? [rexpr])], operator, true);
    }
    if (link?.testexpr) {
      const tested = as("RowExpr", link.testexpr)?.args ?? [link.testexpr];
      for (const [at, { values }] of outputsOf(as("SelectStmt", link.subselect)).entries())
        this.#match([tested[at], ...values], "=");
    }
    this.#match(branchesOf(node) ?? [], "CASE", true);
    for (const condition of as("BoolExpr", node)?.args ?? [select?.whereClause])
      if (!as("ParamRef", condition)) this.#choose([condition], ["bool"], "");
    for (const count of [select?.limitCount, select?.limitOffset])
      if (!as("ParamRef", count)) this.#choose([count], ["int8"], "");
  }

  #chooseOperands({ name, lexpr, rexpr }: A_Expr): void {
    const operator = lastNameOf(name);
    for (const [side, other] of [
      [lexpr, rexpr],
      [rexpr, lexpr],
    ]) {
      const otherType = this.#types.typeOf(other) ?? "";
      const elements = as("A_ArrayExpr", side)?.elements;
      if (elements && otherType.endsWith("[]")) this.#choose(elements, [otherType.slice(0, -2)], operator);
      if (COMPARISON.test(operator)) continue;
      const isAlone = !other || this.#types.slotsOf(other) !== null;
      let first = INFERRED;
      if (ARITHMETIC.test(operator) && (isAlone || !as("ParamRef", side))) first = "int4";
      if (operator === "+" || operator === "-") {
        if (otherType === "interval" && side === lexpr) first = "timestamptz";
        if (otherType === "date" && (side === rexpr || operator === "+")) first = "int4";
        if (otherType.startsWith("timestamp") && side === rexpr) first = "interval";
      }
      if (isAlone && side === lexpr && /^(->>?|#>>?|@>|<@|\?[|&]?)$/.test(operator)) first = "jsonb";
      this.#choose([side], [first, ...ARGUMENT_GUESSES], operator);
    }
  }

  #chooseArguments(name: string, args: Node[]): void {
    const areAllOpen = args.every((argument) => this.#types.slotsOf(argument));
    for (const [at, argument] of args.entries()) {
      let first = INFERRED;
      if (TAKES_ANYTHING.test(name)) first = "text";
      if (TAKES_NUMBERS.test(name) && areAllOpen) first = "int4";
      if (TAKES_ARRAY_FIRST.test(name) && (at === 0 || name === "unnest")) first = "text[]";
      if (/^(extract|date_part|date_trunc)$/.test(name) && at === 1) first = "timestamptz";
      this.#choose([as("NamedArgExpr", argument)?.arg ?? argument], [first, ...ARGUMENT_GUESSES], name);
    }
  }

  #chooseRest(node: Node): void {
    this.#choose(as("A_ArrayExpr", node)?.elements ?? [], [INFERRED, "int8", "varchar", ...GUESSES], "[]");
    for (const field of as("RowExpr", node)?.args ?? []) this.#choose([field], [INFERRED, "text"], "ROW");
    // A domain may refuse the null that a parameter of its type would be given.
    this.#choose([as("TypeCast", node)?.arg], [INFERRED, "text"], "domain");
    const parameter = as("ParamRef", node);
    if (parameter) this.#choose([node], [INFERRED, ...GUESSES], `$${parameter.number}`);
  }
}

type Change = [choice: Choice, type: string][];

/** All the choices of one owner together, and then each alone. */
function changesOf(choices: Choice[]): Change[] {
  const owners = [...new Set(choices.map(({ owner }) => owner))];
  const shared = owners
    .map((owner) => choices.filter((choice) => choice.owner === owner))
    .filter(({ length }) => length > 1);
  return [...shared, ...choices.map((choice) => [choice])].flatMap((some) =>
    (some[0]?.types.slice(1) ?? []).map((type) => some.map((choice): Change[number] => [choice, type])),
  );
}

/**
 * Lists of types for the parameters from $1 on, the likeliest first. Without `complaint` there is one. With the
 * server's error about that one, there are others to try, first for what the error names.
 */
export function parameterTypes(tree: unknown, columnTypes: ColumnTypes, complaint?: string): string[][] {
  const { choices } = new Chooser(tree, columnTypes);
  const count = findAll("ParamRef", tree).reduce((most, { number = 0 }) => Math.max(most, number), 0);
  const listWith = (change: Change): string[] => {
    // A number that the text skips needs a type too.
    const list = Array<string>(count).fill("text");
    for (const [{ slots }, type] of [
      ...choices.map((choice): Change[number] => [choice, choice.types[0] ?? INFERRED]),
      ...change,
    ])
      for (const { number, isArray } of slots)
        list[number - 1] = isArray ? `${type === INFERRED ? "text" : type}[]` : type;
    return list;
  };
  if (complaint === undefined) return [listWith([])];
  const isNamed = ({ owner }: Choice): boolean => owner !== "" && complaint.includes(owner);
  const isBare = ({ owner }: Choice): boolean => owner.startsWith("$");
  const some = (test: (choice: Choice) => boolean): Change[] =>
    changesOf(choices.filter(test).slice(0, MOST_VARIANTS));
  const [named, others] = [some(isNamed), some((choice) => !isNamed(choice) && !isBare(choice))];
  const pairs = named
    .slice(0, 20)
    .flatMap((one) => [...named, ...others].slice(0, 20).map((other) => [...one, ...other]));
  const changes = [[], ...named, ...others, ...some(isBare).slice(0, 20), ...pairs];
  return changes.slice(0, MOST_VARIANTS).map(listWith);
}
