// The built package, as a program embeds it. Each turn begins a session, as the peers keep no history either.
export default async ({ entry, options }) => {
  const hermes = await (await import(entry)).startHermes(options);
  return { turn: async ({ text }) => (await hermes.ask(text)).text, close: () => hermes.close() };
};
