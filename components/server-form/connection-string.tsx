import { type ClipboardEvent, type KeyboardEvent, type ReactNode, useState } from "react";
import type { ConnectionInput } from "@/server/model/connection.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { CONTROL, Field } from "../ui/field.tsx";

const FIELD_NAMES: Record<string, string> = {
  sslMode: "TLS mode",
  sslRootCertificate: "CA certificate",
  sslHostName: "TLS host name",
  channelBinding: "channel binding",
  connectTimeoutSeconds: "connect time-out",
  otherHosts: "other hosts",
  targetSessionAttrs: "target_session_attrs",
};
const HINT = "Optional. Paste a URI, or keywords such as host=db1 dbname=shop, to fill in the fields below.";

export function ConnectionString({
  onParsed,
}: {
  onParsed: (parsed: Partial<ConnectionInput>) => void;
}): ReactNode {
  const [text, setText] = useState("");
  const [filled, setFilled] = useState<string[]>([]);
  const { send, pending, problem } = useRequest();

  async function parse(candidate: string): Promise<void> {
    const { value } = await send<Partial<ConnectionInput>>("POST", "/connection-strings", {
      text: candidate,
    });
    if (!value) return;
    onParsed(value);
    setFilled(Object.keys(value).map((field) => FIELD_NAMES[field] ?? field));
    // It may hold a password, which should not stay on the screen.
    setText("");
  }
  function parsePasted(event: ClipboardEvent): void {
    if (text === "") void parse(event.clipboardData.getData("text").trim());
  }
  function parseOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter") return;
    event.preventDefault();
    void parse(text);
  }

  return (
    <Field
      label="Connection string"
      hint={<span role="status">{filled.length > 0 ? `Filled in: ${filled.join(", ")}.` : HINT}</span>}
      error={
        problem ? [problem.fields.text ?? problem.message, problem.fix].filter(Boolean).join(" ") : undefined
      }
    >
      {(control) => (
        <div className="flex gap-2">
          <input
            {...control}
            value={text}
            onChange={(event) => setText(event.target.value)}
            onPaste={parsePasted}
            onKeyDown={parseOnEnter}
            placeholder="postgresql://user:password@host:5432/database"
            autoComplete="off"
            spellCheck={false}
            className={CONTROL}
          />
          <Button busy={pending} onClick={() => parse(text)}>
            Fill in
          </Button>
        </div>
      )}
    </Field>
  );
}
