function words(text: string): ReadonlySet<string> {
  return new Set(text.trim().split(/\s+/));
}

/** English function words, and the pieces that contractions break into. */
export const STOP_WORDS = words(`
  a an the this that these those some any each such other another
  i me my mine myself we us our ours you your yours he him his she her it its they them their
  am is are was were be been being do does did doing have has had having
  can could will would shall should may might must
  and or but nor so if then than as because while also too very just really quite
  of to in on at by for with from into onto about via per
  what which who whom whose how why there here please kindly
  s t d m ll re ve don doesn didn isn aren
`);

/** Chinese particles and pronouns. They still count inside a pair of characters. */
export const STOP_CHARACTERS: ReadonlySet<string> = new Set(
  '的了吗呢吧啊呀我你您他她它们是在和与或请把这那个一',
);
