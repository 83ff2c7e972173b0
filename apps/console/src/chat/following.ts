import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

const NEAR_END_PX = 40;

/** Keeps the end of a growing list in view, until its reader scrolls up. */
export function useFollowing(): {
  scroller: RefObject<HTMLDivElement | null>;
  following: RefObject<boolean>;
} {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    const box = scroller.current as HTMLDivElement;
    let top = 0;
    // Being far from the end says nothing, as the list may have grown since it was scrolled.
    box.onscroll = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX) following.current = true;
      else if (box.scrollTop < top) following.current = false;
      top = box.scrollTop;
    };
    const observer = new ResizeObserver(() => following.current && box.scrollTo(0, box.scrollHeight));
    observer.observe(box.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);
  return { scroller, following };
}
