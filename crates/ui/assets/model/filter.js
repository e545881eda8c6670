// What a filter finds.

/**
 * The test for what a user has typed: each word must occur in one of the texts, in any case.
 * @type {(typed: string) => (texts: (string | undefined)[]) => boolean}
 */
export function filterFor(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return () => true;
  return (texts) => {
    const all = texts.join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  };
}
