import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Titled {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** A new page takes the focus, as it would after a real load, unless a field of its own has. */
export function Heading({ title }: { title: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    document.title = `${title} · Hermes`;
    heading.current?.focus();
  }, [title]);
  return (
    <h1 ref={heading} tabindex={-1}>
      {title}
    </h1>
  );
}

export function Page({ title, about, actions, children }: Titled): VNode {
  return (
    <div class="page">
      <div class="page-head">
        <div>
          <Heading title={title} />
          {about && <div class="muted">{about}</div>}
        </div>
        {actions}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, about, actions, children }: Titled): VNode {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {about && <span class="muted small">{about}</span>}
        {actions && <div class="row end">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** Names and values. A pair with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
