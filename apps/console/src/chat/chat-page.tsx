import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { href, setParams, useAddress } from '../address.js';
import { useLoad } from '../load.js';
import { useStore } from '../store.js';
import { Action } from '../ui/actions.js';
import { Icon } from '../ui/icon.js';
import { Heading } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { Composer } from './composer.js';
import { conversationOf, type Conversation } from './conversation.js';
import { Downloads } from './downloads.js';
import { useFollowing } from './following.js';
import { Inspector } from './inspector.js';
import { TurnView } from './turn-view.js';
import { Welcome } from './welcome.js';

/** As in chat.css. */
const WIDE = matchMedia('(min-width: 1100px)');

export function ChatPage(): VNode {
  const { session = '' } = useAddress().params;
  const conversation = conversationOf(session);
  return <Chat key={conversation} conversation={conversation} />;
}

function Chat({ conversation }: { conversation: Conversation }): VNode {
  const { turns = [], earlier, files } = useStore(conversation);
  const opened = useLoad(() => conversation.open().then(() => true), []);
  const wide = useWide();
  // By its number in the session, which stays when earlier turns are shown.
  const [picked, setPicked] = useState<number>();
  const inspected = picked === undefined ? (wide ? turns.at(-1) : undefined) : turns[picked - earlier];

  const { scroller, following } = useFollowing();

  const send = (text: string): void => {
    following.current = true;
    setPicked(undefined);
    conversation.send(text);
    setParams({ session: conversation.sessionId });
  };
  const pick = (number: number): void => {
    following.current = false;
    setPicked(!wide && number === picked ? undefined : number);
  };

  return (
    <div class="chat">
      <div class="talk">
        <div class="talk-head">
          <Heading title="Chat" />
          {conversation.sessionId && (
            <a class="button" href={href('chat')}>
              <Icon name="plus" /> New chat
            </a>
          )}
        </div>
        <div class="turns" ref={scroller}>
          <div>
            {earlier > 0 && <Action run={() => conversation.showEarlier()}>Show earlier turns</Action>}
            {files.length > 0 && (
              <details class="small muted">
                <summary>Files in this session</summary>
                <Downloads sessionId={conversation.sessionId} paths={files} />
              </details>
            )}
            <Loaded load={opened}>
              {() =>
                turns.length === 0 ? (
                  <Welcome onPick={(draft) => conversation.change({ draft })} />
                ) : (
                  turns.map((turn, i) => (
                    <TurnView
                      key={earlier + i}
                      {...{ turn, conversation }}
                      isLast={i === turns.length - 1}
                      inspected={turn === inspected}
                      onInspect={() => pick(earlier + i)}
                    >
                      {!wide && turn === inspected && <Inspector turn={turn} />}
                    </TurnView>
                  ))
                )
              }
            </Loaded>
          </div>
        </div>
        <Composer conversation={conversation} onSend={send} />
      </div>
      {wide && (
        <aside aria-label="Behind this turn" tabindex={0}>
          <div class="talk-head">
            <span class="muted small clamp">{inspected?.request}</span>
          </div>
          {inspected ? (
            <Inspector turn={inspected} />
          ) : (
            <Empty icon="playground" title="Behind each turn">
              The skills that were considered, the plan and the tokens saved appear here.
            </Empty>
          )}
        </aside>
      )}
    </div>
  );
}

function useWide(): boolean {
  const [wide, setWide] = useState(WIDE.matches);
  useEffect(() => {
    const update = (): void => setWide(WIDE.matches);
    WIDE.addEventListener('change', update);
    return () => WIDE.removeEventListener('change', update);
  }, []);
  return wide;
}
