// The event that tells components to reload their data after a load, a removal or a decision.

import { getViewSignal } from "./router.js";

export const dispatchGraphChange = () => dispatchEvent(new Event("lens:changed"));

/** Call `listener` after each change, until `signal` is aborted. */
export const onGraphChange = (listener, signal = getViewSignal()) =>
  addEventListener("lens:changed", listener, { signal });
