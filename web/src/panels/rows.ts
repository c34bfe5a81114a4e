import { replaceEqualDeep } from "@tanstack/react-query";
import { useState } from "react";
import { asData, type Data } from "../lib/data";

/** `key` is its name in the file: the last one that was neither blank nor taken. */
type Entry = { uid: number; name: string; key?: string; value: unknown };

export type Row = Entry & {
  error?: string;
  rename: (name: string) => void;
  change: (value: unknown) => void;
  remove: () => void;
};

let made = 0;

function entriesOf(record: Data, before: Entry[] = []): Entry[] {
  const uidOf = (key: string) => before.find((entry) => entry.key === key)?.uid ?? made++;
  const saved = Object.entries(record).map(([key, value]) => ({
    uid: uidOf(key),
    name: key,
    key,
    value,
  }));
  return [...saved, ...before.filter((entry) => entry.key === undefined)];
}

function recordOf(entries: Entry[]): Data {
  return Object.fromEntries(
    entries.flatMap(({ key, value }) => (key === undefined ? [] : [[key, value]])),
  );
}

/** Edits a map as a list of rows. A row waits here until it has a name that the file can take. */
export function useRows(value: unknown, onChange: (record: Data | undefined) => void) {
  const record = asData(value);
  const [entries, setEntries] = useState(() => entriesOf(record));
  if (replaceEqualDeep(record, recordOf(entries)) !== record)
    setEntries(entriesOf(record, entries));

  function update(next: Entry[]) {
    for (const entry of next) {
      const name = entry.name.trim();
      if (name && entry.name !== entry.key && !next.some((other) => other.key === name))
        entry.key = name;
    }
    setEntries(next);
    onChange(next.some((entry) => entry.key !== undefined) ? recordOf(next) : undefined);
  }
  const copies = () => entries.map((entry) => ({ ...entry }));
  const patch = (uid: number, part: Partial<Entry>) =>
    update(copies().map((entry) => (entry.uid === uid ? { ...entry, ...part } : entry)));

  const rows = entries.map((entry): Row => ({
    ...entry,
    error: errorOf(entry),
    rename: (name) => patch(entry.uid, { name }),
    change: (value) => patch(entry.uid, { value }),
    remove: () => update(copies().filter(({ uid }) => uid !== entry.uid)),
  }));
  const add = (...added: [string, unknown][]) =>
    update([...copies(), ...added.map(([name, value]) => ({ uid: made++, name, value }))]);
  return { rows, add };
}

function errorOf({ name, key }: Entry) {
  if (name === key || name.trim() === key) return undefined;
  return name.trim()
    ? "Another one has this name."
    : key && `It keeps the name "${key}" until it has another.`;
}
