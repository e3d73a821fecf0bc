import { useRouter } from "next/navigation";
import { useRef, useState, useTransition } from "react";
import { valueAt } from "@/components/forms/merge.ts";
import { type StoredForm, useStoredForm } from "@/components/forms/use-stored-form.ts";
import { useRequest } from "@/components/live/use-request.ts";
import type { ConnectionReport } from "@/server/clusters/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { connectionOf } from "./connection-draft.ts";
import { type ConnectionStringState, useConnectionString } from "./connection-string.tsx";
import { type Draft, settingsOf } from "./draft.ts";
import { SERVER_RULES } from "./server-rules.ts";

/** Its `problem` is that of the last test or save. */
export interface ServerFormState extends Omit<StoredForm<Server | undefined, Draft>, "save"> {
  connectionString: ConnectionStringState;
  /** Null once the connection differs from the one that was tested. */
  report: ConnectionReport | null;
  test: () => Promise<void>;
  save: () => Promise<void>;
  testing: boolean;
}

/** An error stays beside its field until that field is edited. */
function remainingErrors(problem: ProblemBody, sent: Draft, draft: Draft): Record<string, string> {
  // Quoting a pattern changes the draft, but not the request.
  const textAt = (one: Draft, path: string): string =>
    JSON.stringify([valueAt(settingsOf(one), path), valueAt(one, path)]);
  return Object.fromEntries(
    Object.entries(problem.fields).filter(([path]) => textAt(sent, path) === textAt(draft, path)),
  );
}

export function useServerForm(server: Server | undefined): ServerFormState {
  const router = useRouter();
  const form = useStoredForm(SERVER_RULES, server ? `/servers/${server.id}` : "/servers", server);
  const { draft } = form;
  const [last, setLast] = useState<{ action: "test" | "save"; sent: Draft } | null>(null);
  const [tested, setTested] = useState<{ connection: Draft["connection"]; report: ConnectionReport } | null>(
    null,
  );
  const [leaving, startLeaving] = useTransition();
  const tester = useRequest();
  const suggestedName = useRef("");

  const connectionString = useConnectionString(draft.connection, (connection) =>
    form.edit(({ name }) => {
      const isNamed = name !== "" && name !== suggestedName.current;
      suggestedName.current = isNamed ? "" : connection.database;
      return { name: isNamed ? name : suggestedName.current, connection };
    }),
  );

  async function test(): Promise<void> {
    if (!(await connectionString.apply())) return;
    const sent = form.latestDraft();
    const body = { connection: connectionOf(sent.connection), serverId: server?.id };
    const { value } = await tester.send<ConnectionReport>("POST", "/connection-tests", body);
    setLast({ action: "test", sent });
    setTested(value && { connection: sent.connection, report: value });
  }

  async function save(): Promise<void> {
    if (!(await connectionString.apply())) return;
    setLast({ action: "save", sent: form.latestDraft() });
    const saved = await form.save();
    if (saved) startLeaving(() => router.push(`/servers/${saved.id}`));
  }

  const problem = last?.action === "test" ? tester.problem : form.problem;
  const isTested = JSON.stringify(tested?.connection) === JSON.stringify(draft.connection);
  return {
    ...form,
    connectionString,
    problem,
    errors: problem && last ? remainingErrors(problem, last.sent, draft) : {},
    report: tested && isTested ? tested.report : null,
    test,
    save,
    testing: tester.pending,
    saving: form.saving || leaving,
  };
}
