// One connection serves all of a browser's tabs, since a browser allows only six to a server.
// The tab that holds a lock reads the stream and passes it on; when it closes, the next takes over.

import { watch } from "./api.js";

const retryTime = 2000;
/** The server sends a heartbeat every two seconds. */
const longestSilence = 7000;

/**
 * Calls listener with each message:
 *   {state}    the server is there; state is set when the requests have changed
 *   {ended}    the connection has ended, with the HTTP status or 0
 *   {silent}   nothing has been heard for too long
 */
export function connect(listener) {
  const channel = new BroadcastChannel("live");
  let heardAt = Date.now();
  let attempt;
  let lastState;
  let interrupted = false;

  function hear(message) {
    heardAt = Date.now();
    lastState = message.state ?? lastState;
    if (message.silent) return listener(message);
    // A tab that closes can report the end of its stream after the next tab's has begun,
    // and that stream sends no state until something changes. So its heartbeat repeats the last one.
    const resumed = interrupted && message.ended === undefined;
    interrupted = message.ended !== undefined;
    listener(resumed ? { state: lastState } : message);
  }

  async function relay(signal) {
    function tell(message) {
      if (signal.aborted) return;
      channel.postMessage(message);
      hear(message);
    }
    while (!signal.aborted) {
      const error = await watch(signal, (state) => tell({ state })).catch((error) => error);
      tell({ ended: error?.status ?? 0 });
      await new Promise((wake) => setTimeout(wake, retryTime));
    }
  }

  function requestLock(steal) {
    attempt?.abort();
    attempt = new AbortController();
    const { signal } = attempt;
    // The promise is rejected when another tab steals the lock.
    navigator.locks.request("live", steal ? { steal } : { signal }, () => relay(signal)).catch(() => signal.aborted || requestLock(false));
  }

  channel.addEventListener("message", ({ data }) => hear(data));
  // Leaving the page breaks its stream, which the other tabs need not hear of.
  addEventListener("pagehide", () => attempt.abort());
  // A new stream starts with the whole state, which a new tab needs.
  requestLock(true);
  // The browser may have frozen the tab that holds the lock, or a tunnel may have stalled.
  setInterval(() => {
    if (Date.now() - heardAt < longestSilence) return;
    hear({ silent: true });
    requestLock(true);
  }, 1000);
}
