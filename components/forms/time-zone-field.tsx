import { type ReactNode, useId } from "react";
import { useHydrated } from "@/components/live/clock.tsx";
import { TextField } from "@/components/ui/field.tsx";

export function TimeZoneField(props: Omit<Parameters<typeof TextField>[0], "label">): ReactNode {
  const listId = useId();
  const zones = useHydrated() ? new Set(["UTC", ...Intl.supportedValuesOf("timeZone")]) : [];
  return (
    <>
      <TextField label="Time zone" list={listId} {...props} />
      <datalist id={listId}>
        {[...zones].map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
    </>
  );
}
