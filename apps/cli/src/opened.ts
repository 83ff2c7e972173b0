/** The parts of a runtime that must be closed, last opened first. */
export class Opened {
  private readonly parts: { close(): unknown }[] = [];

  own<T extends { close(): unknown } | undefined>(part: T): T {
    if (part) this.parts.push(part);
    return part;
  }

  async close(): Promise<void> {
    for (const part of this.parts.splice(0).reverse()) await part.close();
  }
}
