import { useRef, useState } from "react";
import type { ConnectionInput } from "@/server/platform/connections/model.ts";
import { useRequest } from "../live/use-request.ts";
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
  /** To be told of each edit of a connection field. */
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
