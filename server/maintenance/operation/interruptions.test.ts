import { expect, test } from "vitest";
import { PHASES, useInterruptions, WAYS } from "../../../test/interruptions.ts";
import { variants } from "../../../test/suite.ts";

const interrupt = useInterruptions();
const ways = Object.keys(WAYS);

// Each way in one phase. The long suite has every pair.
test.each(variants(ways.length, Object.keys(PHASES)).map((phase, at) => [phase, ways[at % ways.length]]))(
  "%s: %s",
  async (phase, way) => {
    expect((await interrupt(phase, way)).status).toBe(WAYS[way]);
  },
);
