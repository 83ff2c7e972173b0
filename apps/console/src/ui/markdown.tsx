import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { h, type ComponentChildren, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';

/** Parsing is quadratic at worst, and must not freeze the tab. */
const MAX_CHARS = 100_000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', nbsp: '\u00a0' };

/** For text that models and skills wrote. It becomes elements of our choosing, and never passes as HTML. */
export function Markdown({ text, breaks = false }: { text: string; breaks?: boolean }): VNode {
  return useMemo(() => {
    try {
      if (text.length <= MAX_CHARS)
        return <div class="prose">{all(Lexer.lex(text, { gfm: true, breaks }))}</div>;
    } catch {
      // Nested too deeply. It is still readable as it was written.
    }
    return <div class="prose verbatim">{text}</div>;
  }, [text, breaks]);
}

function all(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(one);
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'text':
      return token.tokens ? all(token.tokens) : decoded(token.text);
    case 'paragraph':
      return <p>{all(token.tokens)}</p>;
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return h(token.type, null, all(token.tokens));
    case 'br':
    case 'hr':
      return h(token.type, null);
    case 'heading':
      // Under the page's own headings.
      return h(`h${Math.min(6, token.depth + 2)}`, null, all(token.tokens));
    case 'code':
      return <pre>{token.text}</pre>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'list': {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token);
    case 'link':
      return link(token, all(token.tokens));
    case 'image':
      // Loading it would tell its host whatever the model put in the address.
      return link(token, `Image: ${token.text || token.href}`);
    case 'html':
      return token.block ? <p class="verbatim">{token.text}</p> : token.text;
    case 'escape':
      return token.text;
    case 'space':
    case 'def':
      return null;
    default:
      return token.raw;
  }
}

function link({ href }: { href: string }, words: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return words;
  return (
    <a href={decoded(href)} title={decoded(href)} target="_blank" rel="noopener noreferrer">
      {words}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[], tag: string): VNode => (
    <tr>{cells.map(({ tokens, align }) => h(tag, { style: { textAlign: align } }, all(tokens)))}</tr>
  );
  return (
    <table tabindex={0}>
      <thead>{row(header, 'th')}</thead>
      <tbody>{rows.map((cells) => row(cells, 'td'))}</tbody>
    </table>
  );
}

function decoded(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|nbsp);/g, (entity, name: string) => ENTITIES[name] ?? entity);
}
