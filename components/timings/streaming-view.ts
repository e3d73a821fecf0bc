import { rangeParameter } from "../charts/time-range.ts";
import { pageParameter } from "../ui/paging.ts";
import { defineView, type ViewOf } from "../ui/view.ts";

export const streamingView = defineView({ range: rangeParameter, page: pageParameter });
export type StreamingView = ViewOf<typeof streamingView>;
