"use client";

import type { ReactNode } from "react";
import type { SearchSettings } from "@/server/recall/model.ts";
import { Needs } from "../accounts/access.tsx";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { SaveRow } from "../forms/save-row.tsx";
import { flatFields } from "../forms/use-draft.ts";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

const RULES: FormRules<SearchSettings, { applicationSetting: string }> = {
  method: "PUT",
  labels: { applicationSetting: "The application's setting" },
  draftOf: ({ applicationSetting }) => ({ applicationSetting: String(applicationSetting ?? "") }),
  bodyOf: ({ applicationSetting: text }) => ({
    applicationSetting: text.trim() === "" ? null : Number(text),
  }),
  check: ({ applicationSetting: text }): Record<string, string> =>
    /^\d{0,9}$/.test(text.trim()) ? {} : { applicationSetting: "Give a whole number, or leave it empty." },
};

interface SearchSettingCardProps {
  indexId: number;
  settingName: string;
  settings: SearchSettings;
  /** Undefined until recall has been measured. */
  databaseSetting: number | undefined;
}

function SettingForm({ indexId, settingName, settings, databaseSetting }: SearchSettingCardProps): ReactNode {
  const form = useStoredForm(RULES, `/indexes/${indexId}/search-settings`, settings);
  const { field, unplaced } = flatFields(form);
  const { inheritedSetting } = form.stored;
  return (
    <Form
      pending={form.saving}
      disabled={!form.isReady}
      onSubmit={form.saveAndRefresh}
      className="flex flex-col gap-4 border-t p-4"
    >
      <div className="max-w-sm">
        <TextField
          label={settingName}
          hint={`Leave it empty to use ${inheritedSetting === null ? "the database's own" : "the parent index's"} value.`}
          inputMode="numeric"
          placeholder={String(inheritedSetting ?? databaseSetting ?? "")}
          {...field("applicationSetting")}
        />
      </div>
      <Conflicts form={form} />
      <ProblemNotice problem={unplaced} />
      <SaveRow form={form} savedText="Saved, and the findings were checked again.">
        Save setting
      </SaveRow>
    </Form>
  );
}

export function SearchSettingCard(props: SearchSettingCardProps): ReactNode {
  const { indexId, settingName, settings } = props;
  const stated = settings.applicationSetting ?? settings.inheritedSetting;
  return (
    <Card
      title="The application's setting"
      description={`If the application sets ${settingName} itself, recall is judged at that value. This changes nothing on the server.`}
    >
      <Needs
        role="operator"
        otherwise={
          <CardBody>
            <p className="text-sm">
              {stated === null
                ? "None is stated, so the database's own applies."
                : `${settingName} = ${stated}`}
            </p>
          </CardBody>
        }
      >
        <SettingForm key={indexId} {...props} />
      </Needs>
    </Card>
  );
}
