import type { ComponentChildren, VNode } from 'preact';
import type { Pages } from '../load.js';
import { Loaded } from './states.js';

/** A heading, a cell, and classes: `wide` takes the spare room, `extra` goes on a narrow screen. */
export type Column<T> = [heading: string, cell: (row: T) => ComponentChildren, classes?: string];

interface Rows<T> {
  label: string;
  columns: Column<T>[];
  /** So that focus, and what is unfolded, never pass to another row. */
  keyOf: (row: T) => string | number;
  empty?: VNode;
}

export function Table<T>({ label, columns, keyOf, empty, rows }: Rows<T> & { rows: T[] }): VNode {
  if (rows.length === 0 && empty) return empty;
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map(([heading, , classes]) => (
            <th class={classes}>{heading || <span class="unseen">Actions</span>}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(([, cell, classes]) => (
              <td class={classes}>{cell(row)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function PagedTable<T>({ pages, ...table }: Rows<T> & { pages: Pages<T> }): VNode {
  const { trail, setTrail, busy } = pages;
  const turn = (to: string[]): void => {
    if (busy) return;
    setTrail(to);
    document.querySelector('h1')?.focus();
  };
  return (
    <div class="card">
      <Loaded load={pages}>
        {({ items, next }) => (
          <>
            <Table {...table} rows={items} />
            {(next || trail.length > 0) && (
              <div class="card-foot">
                <span class="muted">Page {trail.length + 1}</span>
                <button class="button" disabled={trail.length === 0} onClick={() => turn(trail.slice(0, -1))}>
                  Previous
                </button>
                <button class="button" disabled={!next} onClick={() => turn([...trail, next])}>
                  Next
                </button>
              </div>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
