export function plural(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** "max_depth" as "Max depth". */
export function labelOf(name: string) {
  return name[0]!.toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function commaList(text: string) {
  return text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
}
