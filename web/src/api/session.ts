import { create } from "zustand";

const STORED = "depute.key";

/** `refused` is set when the server turned the last key down. */
export const useSession = create(() => ({ key: localStorage.getItem(STORED), refused: false }));

export function signIn(key: string) {
  localStorage.setItem(STORED, key);
  useSession.setState({ key, refused: false });
}

export function signOut(refused = false) {
  localStorage.removeItem(STORED);
  useSession.setState({ key: null, refused });
}

/** Takes the key of a sign-in link, and keeps it out of the address bar and the history. */
function followLink() {
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (!key) return;
  history.replaceState(history.state, "", location.pathname + location.search);
  signIn(key);
}

followLink();
addEventListener("hashchange", followLink);
