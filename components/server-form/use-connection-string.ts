import { useRef, useState } from "react";
import type { ConnectionInput } from "@/server/model/connection.ts";
import { useRequest } from "../live/use-request.ts";
import { type ConnectionDraft, lostProtection, withParsed } from "./connection-draft.ts";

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
    const loss = lostProtection(connection, {
      sslMode: kept.sslMode,
      channelBinding: kept.channelBinding,
      ...value,
    });
    if (loss) setError(`${loss} Check the fields below before you save.`);
    onParsed(withParsed(connection, value, kept));
    setFilled(Object.keys(value));
    // It may hold a password, which should not stay on the screen.
    setText("");
    return loss === null;
  }
  return { text, setText, filled, error, pending, noteEdit, apply };
}
