import { prepareCheckout } from "../scripts/checkout.js";

/** Vitest runs this once, before any test starts the built command. */
export function setup() {
  return prepareCheckout({ dashboard: false });
}
