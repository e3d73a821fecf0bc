import { useRouter } from "next/navigation";
import { useState } from "react";
import type { Maintenance } from "@/server/model/maintenance.ts";
import type { ProblemBody } from "@/server/model/problem.ts";
import { useRequest } from "../live/use-request.ts";
import { draftOf, type MaintenanceDraft, settingsOf } from "./maintenance-draft.ts";

export interface MaintenanceFormState {
  draft: MaintenanceDraft;
  edit: (change: Partial<MaintenanceDraft>) => void;
  /** What the draft started from. */
  stored: Maintenance;
  isChanged: boolean;
  wasSaved: boolean;
  save: () => Promise<void>;
  saving: boolean;
  problem: ProblemBody | null;
  errors: Record<string, string>;
}

export function useMaintenanceForm(serverId: number, initial: Maintenance): MaintenanceFormState {
  const router = useRouter();
  const [saved, setSaved] = useState<Maintenance | null>(null);
  const [first] = useState(initial);
  const [draft, setDraft] = useState(() => draftOf(initial));
  const { send, pending, problem } = useRequest();
  const stored = saved ?? first;

  async function save(): Promise<void> {
    const { value } = await send<Maintenance>("PUT", `/servers/${serverId}/maintenance`, settingsOf(draft));
    if (!value) return;
    setSaved(value);
    setDraft((current) => (current === draft ? draftOf(value) : current));
    router.refresh();
  }

  return {
    draft,
    edit: (change) => setDraft((current) => ({ ...current, ...change })),
    stored,
    isChanged: JSON.stringify(settingsOf(draft)) !== JSON.stringify(settingsOf(draftOf(stored))),
    wasSaved: saved !== null,
    save,
    saving: pending,
    problem,
    errors: problem?.fields ?? {},
  };
}
