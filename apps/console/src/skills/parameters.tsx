import type { VNode } from 'preact';
import { Card } from '../ui/layout.js';
import { Json } from '../ui/marks.js';
import { Table } from '../ui/table.js';

interface Property {
  type?: string | string[];
  enum?: unknown[];
  description?: string;
}

export function Parameters({ json }: { json: string }): VNode | null {
  if (!json) return null;
  const { properties = {}, required = [] } = JSON.parse(json) as {
    properties?: Record<string, Property>;
    required?: string[];
  };
  return (
    <Card title="Parameters">
      <Table
        label="Parameters"
        rows={Object.entries(properties)}
        keyOf={([name]) => name}
        empty={<p class="padded muted">It names none.</p>}
        columns={[
          ['Name', ([name]) => <code>{name}</code>],
          [
            'Type',
            ([name, property]) => typeOf(property) + (required.includes(name) ? ', required' : ''),
            'muted',
          ],
          ['Meaning', ([, property]) => meaningOf(property), 'wide'],
        ]}
      />
      <details class="card-foot">
        <summary class="muted small">The whole schema</summary>
        <Json text={json} />
      </details>
    </Card>
  );
}

function typeOf({ type, enum: values }: Property): string {
  return [type ?? (values ? 'choice' : 'any')].flat().join(' or ');
}

function meaningOf({ description = '', enum: values }: Property): string {
  return values
    ? `${description} One of ${values.map((value) => JSON.stringify(value)).join(', ')}`
    : description;
}
