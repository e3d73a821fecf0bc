"use client";

import { type FormEvent, type ReactNode, useState } from "react";
import { formatCounted } from "@/server/format/quantities.ts";
import type { AlertSettings } from "@/server/model/alert.ts";
import { Needs } from "../accounts/access.tsx";
import { numberOrText } from "../forms/typed-numbers.ts";
import { useHydrated } from "../live/clock.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { TextField } from "../ui/field.tsx";

export function ForecastSetting({ settings }: { settings: AlertSettings }): ReactNode {
  const [days, setDays] = useState(String(settings.forecastDays));
  const [savedDays, setSavedDays] = useState<string | null>(null);
  const { send, pending, problem } = useRequest();
  async function save(event: FormEvent): Promise<void> {
    event.preventDefault();
    const { value } = await send("PUT", "/alert-settings", { forecastDays: numberOrText(days) });
    setSavedDays(value ? days : null);
  }
  return (
    <Card
      title="Forecasts"
      description="Alert once when an index is expected to pass its bloat threshold soon."
    >
      <CardBody>
        <Needs
          role="admin"
          otherwise={
            <p className="text-sm">
              {formatCounted(settings.forecastDays, "day")} ahead. An admin can change that.
            </p>
          }
        >
          <form onSubmit={save} className="flex items-start gap-2">
            <TextField
              label="Days ahead"
              inputMode="numeric"
              className="w-44"
              disabled={!useHydrated()}
              value={days}
              error={problem?.fields.forecastDays ?? problem?.message}
              onChange={setDays}
            />
            <div className="mt-6.5 flex items-center gap-3">
              <Button type="submit" busy={pending}>
                Save
              </Button>
              <p role="status" className="text-muted text-sm">
                {savedDays === days && "Saved."}
              </p>
            </div>
          </form>
        </Needs>
      </CardBody>
    </Card>
  );
}
