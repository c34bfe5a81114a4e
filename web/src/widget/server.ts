/** Requests to Depute with a browser token, which the site's own back end hands out. */

export type Message = { id: number; role: string; content: string; run: string };

type Token = { token: string; workflow: string; conversation: string; expires_in: number };
type Path = (workflow: string, conversation: string) => string;

export class Refused extends Error {
  constructor(
    readonly status: number,
    readonly code: string | undefined,
    message: string,
  ) {
    super(message);
  }
}

async function accepted(response: Response) {
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const { code, message = `${response.url} answered ${response.status}.` } = body.error ?? {};
  throw new Refused(response.status, code, message);
}

export function connect(base: URL, tokenUrl: string) {
  let held: Promise<Token> | undefined;
  let renewAt = Infinity;

  async function renew() {
    renewAt = Infinity;
    try {
      const asked = await fetch(tokenUrl, { method: "POST", credentials: "include" });
      const token: Token = await (await accepted(asked)).json();
      renewAt = Date.now() + token.expires_in * 900; // a little early, and by this device's clock
      return token;
    } catch (error) {
      held = undefined;
      throw error;
    }
  }

  return async function request(path: Path, init: RequestInit = {}, again = true) {
    if (!held || Date.now() > renewAt) held = renew();
    const used = held;
    const { token, workflow, conversation } = await used;
    const root = `workflows/${encodeURIComponent(workflow)}`;
    const to = path(root, `${root}/conversations/${encodeURIComponent(conversation)}`);
    const headers = { ...init.headers, Authorization: `Bearer ${token}` };
    const response = await fetch(new URL(`api/${to}`, base), { ...init, headers });
    if (response.status !== 401 || !again) return accepted(response);
    if (held === used) held = undefined;
    return request(path, init, false);
  };
}
