// Reading and changing JSON whose shape is not known. A draft may hold anything.

export type Data = Record<string, unknown>;
export type Path = (string | number)[];

export function isData(value: unknown): value is Data {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function asData(value: unknown): Data {
  return isData(value) ? value : {};
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}

export function getIn(value: unknown, [first, ...rest]: Path): unknown {
  if (first === undefined) return value;
  const has = typeof value === "object" && value !== null && Object.hasOwn(value, first);
  return has ? getIn((value as Data)[first], rest) : undefined;
}

/** A copy with `value` at `path`. `undefined` removes the key. */
export function setIn<T>(holder: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = setIn(getIn(holder, [key]), rest, value);
  if (Array.isArray(holder) && typeof key === "number") return holder.with(key, inner) as T;
  const copy = { ...asData(holder), [key]: inner };
  if (inner === undefined) delete copy[key];
  return copy as T;
}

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
