import { useEffect, useState } from "react";
import { useLocation } from "react-router";

type Query = Partial<Record<string, string>>;

/**
 * State that the address's query follows. The router's own lags behind quick key presses, and
 * Safari refuses an address that changes as fast as a held key repeats.
 */
export function useQueryState(): [Query, (query: Query) => void] {
  const { key, search, pathname } = useLocation();
  const [changed, setChanged] = useState<{ key: string; search: string }>();
  const current = changed?.key === key ? changed.search : search;

  useEffect(() => {
    const write = () => {
      if (location.pathname === pathname)
        history.replaceState(history.state, "", pathname + current);
    };
    const timer = setTimeout(write, 100);
    return () => clearTimeout(timer);
  }, [pathname, current]);

  function set(query: Query) {
    const kept = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
    setChanged({ key, search: kept.length ? `?${new URLSearchParams(kept)}` : "" });
  }
  return [Object.fromEntries(new URLSearchParams(current)), set];
}
