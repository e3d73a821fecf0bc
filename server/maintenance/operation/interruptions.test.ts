import { expect, test } from "vitest";
import { PHASES, useInterruptions, WAYS } from "../../../test/interruptions.ts";

const interrupt = useInterruptions();
const ways = Object.keys(WAYS);

// Each phase in one way. The long suite has every pair.
test.each(Object.keys(PHASES).map((phase, at) => [phase, ways[at % ways.length]]))(
  "%s: %s",
  async (phase, way) => {
    expect((await interrupt(phase, way)).status).toBe(WAYS[way]);
  },
);
