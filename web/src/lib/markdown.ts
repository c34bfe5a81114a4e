/** Markdown as elements. No text is ever parsed as HTML, and an image is only a link to it. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function markdown(text: string): (Node | string)[] {
  try {
    return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    return [text]; // nested too deeply to read
  }
}

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\xa0" };

function all(tokens: Token[]): (Node | string)[] {
  return (tokens as MarkedToken[]).flatMap(one);
}

function one(token: MarkedToken): Node | string | (Node | string)[] {
  switch (token.type) {
    case "paragraph":
      return element("p", {}, ...all(token.tokens));
    case "heading":
      return element("p", {}, element("strong", {}, ...all(token.tokens)));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return element(token.type, {}, ...all(token.tokens));
    case "br":
    case "hr":
      return element(token.type);
    case "codespan":
      return element("code", {}, token.text);
    case "code":
      return element("pre", {}, element("code", {}, token.text));
    case "list": {
      const items = token.items.map((item) => element("li", {}, ...all(item.tokens)));
      return token.ordered
        ? element("ol", { start: `${token.start}` }, ...items)
        : element("ul", {}, ...items);
    }
    case "table":
      return element("table", {}, row("th", token.header), ...token.rows.map((r) => row("td", r)));
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, [token.text || token.href]);
    case "text":
      return token.tokens
        ? all(token.tokens)
        : token.text.replace(/&(amp|lt|gt|quot|nbsp);/g, (_, name) => ENTITIES[name]!);
    case "escape":
      return token.text;
    case "space":
    case "def":
      return [];
    default:
      return token.raw;
  }
}

function row(tag: "th" | "td", cells: Tokens.TableCell[]) {
  return element("tr", {}, ...cells.map((cell) => element(tag, {}, ...all(cell.tokens))));
}

function link(href: string, children: (Node | string)[]) {
  if (!/^(https?:\/\/|mailto:|tel:|\/(?![/\\]))/i.test(href)) return children;
  const attributes = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return element("a", attributes, ...children);
}
