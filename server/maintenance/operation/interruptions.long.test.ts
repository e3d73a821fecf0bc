import { expect, test } from "vitest";
import { PHASES, useInterruptions, WAYS } from "../../../test/interruptions.ts";

const interrupt = useInterruptions();

test.each(Object.keys(PHASES).flatMap((phase) => Object.keys(WAYS).map((way) => [phase, way])))(
  "%s: %s",
  async (phase, way) => {
    expect((await interrupt(phase, way)).status).toBe(WAYS[way]);
  },
);
