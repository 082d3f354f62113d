// Calls to the JSON API, and repeating them.

class Failure extends Error {
  /** `status` is the HTTP status, or 0 if no answer came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export function get(call, query = {}, timeoutMs = 15000) {
  return send(withQuery(`api/${call}`, query), {}, timeoutMs);
}

export function post(call, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return send(`api/${call}`, options, 45000);
}

async function send(path, options, timeoutMs) {
  let response, content;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(timeoutMs) });
    content = await response.json();
  } catch {
    throw new Failure("The daemon does not answer", 0);
  }
  if (!response.ok) throw new Failure(content.error, response.status);
  return content;
}

/**
 * Run `work` again and again until `signal` aborts, resting `restMs()` between runs. Runs never overlap, so
 * a slow browser asks less often. Returns a function that cuts the rest short.
 */
export function repeat(signal, restMs, work) {
  let wake = () => {};
  let hurried = false;
  const hurry = () => {
    hurried = true;
    wake();
  };
  document.addEventListener("visibilitychange", hurry, { signal });
  queueMicrotask(async () => {
    while (!signal.aborted) {
      hurried = false;
      await work().catch(reportError);
      if (hurried) continue;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, restMs());
      });
    }
  });
  return hurry;
}
