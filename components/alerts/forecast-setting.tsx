"use client";

import type { ReactNode } from "react";
import { numberOrText } from "@/components/forms/typed-values.ts";
import type { AlertSettings } from "@/server/alerts/model/alert.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { Needs } from "../accounts/access.tsx";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { TextField } from "../ui/field.tsx";

const RULES: FormRules<AlertSettings, { forecastDays: string }> = {
  method: "PUT",
  labels: { forecastDays: "Days ahead" },
  draftOf: ({ forecastDays }) => ({ forecastDays: String(forecastDays) }),
  bodyOf: ({ forecastDays }, stored) => ({ ...stored, forecastDays: numberOrText(forecastDays) }),
};

function ForecastForm({ settings }: { settings: AlertSettings }): ReactNode {
  const form = useStoredForm(RULES, "/alert-settings", settings);
  return (
    <Form pending={form.saving} disabled={!form.isReady} onSubmit={form.save} className="flex flex-col gap-4">
      <div className="flex items-start gap-2">
        <TextField
          label="Days ahead"
          inputMode="numeric"
          className="w-44"
          value={form.draft.forecastDays}
          error={form.errors.forecastDays ?? form.problem?.message}
          onChange={(forecastDays) => form.edit({ forecastDays })}
        />
        <div className="mt-6.5 flex items-center gap-3">
          <Button type="submit" busy={form.saving}>
            Save
          </Button>
          <p role="status" className="text-muted text-sm">
            {form.isSaved && "Saved."}
          </p>
        </div>
      </div>
      <Conflicts form={form} />
    </Form>
  );
}

export function ForecastSetting({ settings }: { settings: AlertSettings }): ReactNode {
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
          <ForecastForm settings={settings} />
        </Needs>
      </CardBody>
    </Card>
  );
}
