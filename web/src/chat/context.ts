import type { Data } from "../lib/data";

/** An object with an empty place for each dotted path. */
export function skeletonOf(paths: string[]): Data {
  const keys = new Set(paths.map((path) => path.split(".")[0]!));
  return Object.fromEntries(
    [...keys].map((key) => {
      const below = paths.filter((path) => path.startsWith(`${key}.`));
      return [key, below.length ? skeletonOf(below.map((path) => path.slice(key.length + 1))) : ""];
    }),
  );
}
