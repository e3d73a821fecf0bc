import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { CONTROL, Field } from "@/components/ui/field.tsx";
import type { ConnectionInput } from "@/server/platform/connections/model.ts";
import { type ConnectionDraft, lostProtection, withParsed } from "./connection-draft.ts";

const FIELD_NAMES: Record<string, string> = {
  sslMode: "TLS mode",
  sslRootCertificate: "CA certificate",
  sslHostName: "TLS host name",
  channelBinding: "channel binding",
  connectTimeoutSeconds: "connect time-out",
  otherHosts: "other hosts",
  targetSessionAttrs: "target_session_attrs",
};

function nameOf(field: string): string {
  return FIELD_NAMES[field] ?? field;
}

/** A sentence if the string and the user gave a field different values. */
function lostEdits(typed: Partial<ConnectionDraft>, applied: ConnectionDraft): string | null {
  const names = Object.entries(typed)
    .filter(([field, value]) => value && value !== applied[field as keyof ConnectionDraft])
    .map(([field]) => nameOf(field === "removesPassword" ? "password" : field));
  return names.length > 0 ? `The string replaced what you typed for ${names.join(", ")}.` : null;
}

export interface ConnectionStringState {
  text: string;
  setText: (text: string) => void;
  /** The fields that the last string named. */
  filled: string[];
  error: string | undefined;
  pending: boolean;
  /** Call it on each edit of a connection field. */
  noteEdit: (change: Partial<ConnectionDraft>) => void;
  /** Puts the string, if there is one, into the fields. False if the user must look before anything is sent. */
  apply: (text?: string) => Promise<boolean>;
}

export function useConnectionString(
  connection: ConnectionDraft,
  onParsed: (connection: ConnectionDraft) => void,
): ConnectionStringState {
  const [text, setText] = useState("");
  const [filled, setFilled] = useState<string[]>([]);
  const [error, setError] = useState<string>();
  const { send, pending } = useRequest();

  /** A string leaves these alone unless it names them: a typed password, and edits made after it was typed. */
  const typedByHand = useRef<Partial<ConnectionDraft>>({});

  function noteEdit(change: Partial<ConnectionDraft>): void {
    if (text.trim() !== "" || "password" in change) Object.assign(typedByHand.current, change);
  }

  async function apply(candidate = text): Promise<boolean> {
    setError(undefined);
    if (candidate.trim() === "") return true;
    const { value, problem } = await send<Partial<ConnectionInput>>("POST", "/connection-strings", {
      text: candidate,
    });
    if (problem) {
      setError([problem.fields.text ?? problem.message, problem.fix].filter(Boolean).join(" "));
      return false;
    }
    const kept = typedByHand.current;
    typedByHand.current = {};
    const applied = withParsed(connection, value, kept);
    const chosen = { sslMode: kept.sslMode, channelBinding: kept.channelBinding, ...value };
    const loss = [lostProtection(connection, chosen), lostEdits(kept, applied)].filter(Boolean).join(" ");
    if (loss) setError(`${loss} Check the fields below before you save.`);
    onParsed(applied);
    setFilled(Object.keys(value).map(nameOf));
    // It may hold a password, which should not stay on the screen.
    setText("");
    return loss === "";
  }
  return { text, setText, filled, error, pending, noteEdit, apply };
}

const HINT = "Optional. A URI, or keywords such as host=db1 dbname=shop. It overwrites the fields below.";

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
