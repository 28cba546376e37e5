import Anser from "anser";
import { type ReactNode, useLayoutEffect, useMemo, useRef } from "react";

// biome-ignore lint/suspicious/noControlCharactersInRegex: Anser drops the colour at such a code, which grep sends after each
const CURSOR_CODE = /\x1b\[[\d;?]*[A-Za-ln-z]/g;

interface Text {
  text: string;
  /** Those that were searched for. */
  words?: string[];
}

/** A command's output with its colours. Escape codes only ever become class names. */
export function Terminal({ text, words }: Text): ReactNode {
  const parts = useMemo(() => {
    // A progress bar rewrites its line, and only its last state is worth reading.
    const lines = text
      .replace(CURSOR_CODE, "")
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => line.slice(line.lastIndexOf("\r") + 1));
    return Anser.ansiToJson(lines.join("\n"), { use_classes: true, remove_empty: true }).map(
      ({ content, fg, decorations }, key) => ({
        key,
        content,
        className: [fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`)].join(" "),
      }),
    );
  }, [text]);
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    const match = words && box.current?.querySelector("mark");
    if (match) box.current?.scrollTo(0, match.offsetTop - 60);
  }, [words]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which the keyboard must be able to do
    <pre className="terminal" tabIndex={0} ref={box}>
      {parts.map(({ key, content, className }) => (
        <span key={key} className={className}>
          <Marked text={content} words={words} />
        </span>
      ))}
      {parts.length === 0 && <span className="muted">No output</span>}
    </pre>
  );
}

export function Marked({ text, words = [] }: Text): ReactNode {
  if (words.length === 0) return text;
  // Words hold only letters and digits. The matches are the odd parts.
  const parts = text.split(new RegExp(`(${words.join("|")})`, "giu")).map((part, key) => ({ part, key }));
  return parts.map(({ part, key }) => (key % 2 ? <mark key={key}>{part}</mark> : part));
}
