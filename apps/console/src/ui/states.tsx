import type { ComponentChildren, VNode } from 'preact';
import type { Load } from '../load.js';
import { Icon, type IconName } from './icon.js';

export function Empty(props: { icon?: IconName; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      {props.icon && <Icon name={props.icon} />}
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
    </div>
  );
}

export function Problem({ message, retry }: { message: string; retry?: () => void }): VNode {
  return (
    <div class="notice bad" role="alert">
      <Icon name="warning" />
      <p>{message}</p>
      {retry && (
        <button class="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Caution({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="notice warn">
      <Icon name="warning" />
      <div>{children}</div>
    </div>
  );
}

/** A load's data, or what stands in its place. */
export function Loaded<T>(props: { load: Load<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error, busy, reload } = props.load;
  if (error?.code === 'forbidden') return <Empty title="Not available to you">{error.message}</Empty>;
  if (error?.code === 'not_found')
    return (
      <Empty icon="search" title="Not found">
        {error.message}
      </Empty>
    );
  if (error && !busy) return <Problem message={error.message} retry={reload} />;
  if (data === undefined) {
    return (
      <div class="skeleton" role="status" aria-label="Loading" aria-busy="true">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <div class="loaded" aria-busy={busy}>
      {props.children(data)}
    </div>
  );
}
