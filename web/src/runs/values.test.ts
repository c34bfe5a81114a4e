import { expect, test } from "vitest";
import { parseExactly } from "../lib/json";
import { cost, duration } from "./format";
import { columnsOf, excerpt, unwrap } from "./values";

test("JSON in text is unwrapped however often it was encoded, and other text is left alone", () => {
  let text: unknown = { a: [1] };
  for (let n = 0; n < 4; n++) expect(unwrap((text = JSON.stringify(text)))).toEqual({ a: [1] });
  for (const plain of ['"quoted"', "12", "[not json", "{{ x }}", ""])
    expect(unwrap(plain)).toBe(plain);
  expect(excerpt('{"a": "{\\"b\\": 1}"}')).toBe("a.b: 1");
});

test("only flat records of one shape make a table", () => {
  expect(columnsOf([{ a: 1 }, { a: null }])).toEqual(["a"]);
  for (const second of [{ b: 1 }, { a: 1, b: 2 }, { a: {} }, null, "x"]) {
    expect(columnsOf([{ a: 1 }, second])).toBeUndefined();
  }
  expect(parseExactly('{"id": "12345678901234567890"}')).toEqual({ id: "12345678901234567890" });
});

test("figures round without spilling over their unit", () => {
  const times = [0.2, 999.7, 59_990, 3_599_900, 86_399_000].map(duration);
  expect(times).toEqual(["<1 ms", "1.0 s", "1 m 0 s", "1 h 0 m", "1 d 0 h"]);
  const usage = { model_calls: 1, input_tokens: 0, output_tokens: 0 };
  const costs = [null, 0, 0.00001, 0.0123, 12.3].map((spent) => cost({ ...usage, cost: spent }));
  expect(costs).toEqual(["", "$0.00", "<$0.0001", "$0.0123", "$12.30"]);
});
