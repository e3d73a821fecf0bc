import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import { Button } from "../ui/button.tsx";
import { CONTROL, Field } from "../ui/field.tsx";
import type { ConnectionStringState } from "./use-connection-string.ts";

const HINT = "Optional. A URI, or keywords such as host=db1 dbname=shop. It replaces the fields below.";

export function ConnectionString({ state }: { state: ConnectionStringState }): ReactNode {
  const { text, setText, filled, error, pending, apply } = state;
  const input = useRef<HTMLInputElement>(null);
  // The Save button is a long way down the page.
  useEffect(() => {
    if (error) input.current?.focus();
  }, [error]);

  function parsePasted(event: ClipboardEvent): void {
    if (text === "") void apply(event.clipboardData.getData("text").trim());
  }
  function parseOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter") return;
    event.preventDefault();
    void apply();
  }

  return (
    <Field
      label="Connection string"
      hint={<span role="status">{filled.length > 0 ? `Filled in: ${filled.join(", ")}.` : HINT}</span>}
      error={error}
    >
      {(control) => (
        <div className="flex gap-2">
          <input
            {...control}
            ref={input}
            value={text}
            onChange={(event) => setText(event.target.value)}
            onPaste={parsePasted}
            onKeyDown={parseOnEnter}
            placeholder="postgresql://user:password@host:5432/database"
            autoComplete="off"
            spellCheck={false}
            className={CONTROL}
          />
          <Button busy={pending} onClick={() => apply()}>
            Fill in
          </Button>
        </div>
      )}
    </Field>
  );
}
