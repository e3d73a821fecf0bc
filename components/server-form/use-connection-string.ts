import { useState } from "react";
import type { ConnectionInput } from "@/server/model/connection.ts";
import { useRequest } from "../live/use-request.ts";
import { type ConnectionDraft, lostProtection } from "./connection-draft.ts";

export interface ConnectionStringState {
  text: string;
  setText: (text: string) => void;
  /** The fields that the last string named. */
  filled: string[];
  error: string | undefined;
  pending: boolean;
  /** Puts the string, if there is one, into the fields. False if the user must look before anything is sent. */
  apply: (text?: string) => Promise<boolean>;
}

export function useConnectionString(
  connection: ConnectionDraft,
  onParsed: (parsed: Partial<ConnectionInput>) => void,
): ConnectionStringState {
  const [text, setText] = useState("");
  const [filled, setFilled] = useState<string[]>([]);
  const [error, setError] = useState<string>();
  const { send, pending } = useRequest();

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
    const loss = lostProtection(connection, value);
    if (loss) setError(`${loss} Check the fields below before you save.`);
    onParsed(value);
    setFilled(Object.keys(value));
    // It may hold a password, which should not stay on the screen.
    setText("");
    return loss === null;
  }
  return { text, setText, filled, error, pending, apply };
}
